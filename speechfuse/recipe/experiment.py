"""An experiment: a config on some data, the keys of its outputs, and where they go. Needs no torch or network."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from speechfuse import plugins, pretrained
from speechfuse.config import Config, load_config
from speechfuse.config.tree import Overlay
from speechfuse.data.check import refuse_leaks
from speechfuse.data.datadir import write_entries
from speechfuse.data.probe import Clip, load_clips
from speechfuse.errors import UserError
from speechfuse.features.source import STOCK, Source
from speechfuse.files import write_json
from speechfuse.keys import key_of, record_key, recorded_key
from speechfuse.model.fusion import FUSIONS
from speechfuse.recipe.keys import Keys
from speechfuse.recipe.outputs import locked
from speechfuse.scoring.corpus import Corpus, Settings, by_language
from speechfuse.scoring.metrics import METRICS
from speechfuse.scoring.normalize import NORMALIZERS
from speechfuse.scoring.turns import is_labelled

log = logging.getLogger(__name__)
_MODEL_PARTS = ("frame_ms", "normalize_features", "fusion", "projector", "ctc", "shorten", "llm", "lora")
SCREEN = "screen"  # in --expdir: the screen's own experiments


@dataclass(frozen=True)
class Options:
    """The options of `run.sh` that stages 2 to 6 share."""

    asr_config: Path
    inference_config: Path | None = None
    overrides: Sequence[str | Overlay] = ()
    asr_tag: str = ""
    train_set: str = "train"
    valid_set: str = "valid"
    test_sets: Sequence[str] = ("test",)
    datadir: Path = Path("data")
    dumpdir: Path = Path("dump")
    expdir: Path = Path("exp")
    lang: str = ""
    nj: int = 1


def check_names(config: Config, options: Options) -> None:
    """Find now the misspelt names that only a later stage would use."""
    plugins.source_key(config.fusion.kind, FUSIONS, "fusion")
    for setting, names, known in (
        ("text.normalizer", [config.text.normalizer], NORMALIZERS),
        ("score.normalizer", [config.score.normalizer], NORMALIZERS),
        ("score.metrics", config.score.metrics, METRICS),
    ):
        if unknown := [name for name in names if name not in known]:
            raise UserError(f"{options.asr_config}: {setting} cannot be {unknown[0]}. Choose from {', '.join(known)}.")
    for name in (options.asr_tag, *options.test_sets):
        if "/" in name or name.startswith("."):
            raise UserError(f"a tag or a test set is the plain name of a folder, and cannot be {name}.")


def _require_same_model(config: Config, start: Config) -> None:
    def made_of(each: Config) -> dict[str, object]:
        parts = {name: getattr(each, name) for name in _MODEL_PARTS}
        return parts | {"streams": [each.encoders[name] for name in each.stream_names]}

    if differing := [name for name, value in made_of(config).items() if value != made_of(start)[name]]:
        raise UserError(
            f"a model that starts from another must keep its {differing[0]}. Only the prompt and training may differ."
        )


class Experiment:
    """With `start`, stage 4 begins from that experiment's trained model."""

    def __init__(self, options: Options, start: "Experiment | None" = None) -> None:
        self.options, self.start = options, start
        config = load_config(options.asr_config, options.overrides, options.inference_config)
        check_names(config, options)
        self._memos = memos = options.dumpdir / "models"
        encoders = {name: pretrained.pin(settings, memos) for name, settings in config.encoders.items()}
        self.config = config.model_copy(update={"encoders": encoders, "llm": pretrained.pin(config.llm, memos)})
        self._sets: dict[str, list[Clip]] = {}
        if start:
            _require_same_model(self.config, start.config)

    @cached_property
    def sources(self) -> dict[str, Source]:
        """The model's encoders."""
        config, dumpdir = self.config, self.options.dumpdir
        return {
            name: Source(name, settings, dumpdir, config.run, self._training_key if settings.tune else "")
            for name, settings in config.encoders.items()
        }

    @property
    def tuned_sources(self) -> list[Source]:
        return [source for source in self.sources.values() if source.settings.tune]

    @cached_property
    def all_sources(self) -> list[Source]:
        """The model's encoders, then the stock form of each tuned one."""
        stock = {
            source.name + STOCK: source.settings.model_copy(update={"tune": None}) for source in self.tuned_sources
        }
        twins = (Source(name, settings, self.options.dumpdir, self.config.run) for name, settings in stock.items())
        return [*self.sources.values(), *twins]

    @property
    def parts(self) -> list[str]:
        """The trained parts that have rows of their own, because the final text is not simply the LLM's."""
        parts = ["llm", "ctc"] if self.config.ctc else ["llm"] * self.config.decode.combine
        return parts + ["unguarded"] * self.config.decode.unguarded

    def clips(self, name: str) -> list[Clip]:
        if name not in self._sets:
            options = self.options
            self._sets[name] = load_clips(options.datadir / name, options.dumpdir, options.lang, options.nj)
        return self._sets[name]

    def data_key(self, name: str, labelled: bool) -> str:
        rows = [(c.utterance.id, c.digest, c.utterance.lang, labelled and c.utterance.text) for c in self.clips(name)]
        return key_of(rows)

    def corpora(self, name: str, systems: Mapping[str, Mapping[str, str]]) -> list[Corpus]:
        """A set and some systems' texts for it, ready to be scored as stage 6 scores them."""
        config, utterances = self.config, [clip.utterance for clip in self.clips(name)]
        settings = Settings(config.score.normalizer, **config.text.options(config.score.normalizer))
        return by_language({u.id: u.text for u in utterances}, systems, {u.id: u.lang for u in utterances}, settings)

    def refuse_leaks(self) -> None:
        held_out = {name: self.clips(name) for name in (self.options.valid_set, *self.options.test_sets)}
        refuse_leaks(self.clips(self.options.train_set), held_out)
        if self.config.decode.combine:  # its weights are trained on the validation set
            refuse_leaks(held_out.pop(self.options.valid_set), held_out, "the validation set")

    @cached_property
    def _training_key(self) -> str:
        """The training and validation data, as models learn from them."""
        sets = (self.options.train_set, self.options.valid_set)
        turns = ["with turns"] * any(is_labelled(clip.utterance.text) for name in sets for clip in self.clips(name))
        return key_of([self.data_key(name, labelled=True) for name in sets], self.config.text.key(), *turns)

    @cached_property
    def keys(self) -> Keys:
        return Keys(self.config, self.sources, self._training_key, self.start.keys.model if self.start else "")

    @cached_property
    def folder(self) -> Path:
        folder = self.options.expdir / (self.options.asr_tag or f"{self.options.asr_config.stem}_{self.keys.model[:8]}")
        trained = any(next(folder.glob(pattern), None) for pattern in ("model", "ctc", "projector", "checkpoint_*"))
        if trained and recorded_key(folder) != self.keys.model:
            raise UserError(
                f"{folder} holds an experiment with other settings or data (see its config.json). "
                "Choose another --asr_tag, or remove that folder."
            )
        return folder

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"

    @property
    def decode_folder(self) -> Path:
        """`decode/` belongs to the settings that first decoded this model. Any others get `decode_<hash>/`."""
        first = recorded_key(self.folder / "decode")
        return self.folder / ("decode" if first in (None, self.decode_key) else f"decode_{self.decode_key[:8]}")

    @property
    def decode_key(self) -> str:
        return self.config.decode.key()

    def test_key(self, name: str) -> str:
        """What a test set's hypotheses depend on. A model that was trained again may differ under the same key."""
        self.require(self.model_folder, self.keys.model, stage=4)
        weights = [pretrained.file_digest(path, self._memos) for path in self.model_folder.rglob("*.safetensors")]
        voters = {source.system: source.text_key for source in map(self.sources.__getitem__, self.config.voters)}
        combined = self.config.decode.combine and (voters, self.config.score.normalizer)
        return key_of(self.keys.model, sorted(weights), self.decode_key, combined, self.data_key(name, labelled=False))

    def require(self, output: Path, key: str, stage: int) -> None:
        if recorded_key(output) != key:
            raise UserError(f"{output} is missing or out of date. Run stage {stage} with the same options first.")

    def list_left_out(self, name: str, reasons: Mapping[str, str]) -> None:
        if reasons:
            write_entries(listing := self.folder / "left_out" / Path(name).name, reasons)
            log.warning("%s: %d utterances cannot be used, and are listed in %s", name, len(reasons), listing)

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Hold the experiment's folder, and record whose it is."""
        with locked(self.folder):
            if recorded_key(self.folder) != self.keys.model:
                write_json(self.folder / "config.json", self.config.model_dump())
                record_key(self.folder, self.keys.model)
            yield
