"""An experiment: a config on some data, the keys of its outputs, and where they go. Needs no torch or network."""

import copy
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from speechfuse import pretrained
from speechfuse.config import TrainConfig
from speechfuse.data.datadir import write_entries
from speechfuse.data.probe import Clip
from speechfuse.errors import UserError
from speechfuse.features.source import Source
from speechfuse.features.supply import STOCK
from speechfuse.files import remove, write_json
from speechfuse.jobs.ranks import RANKS
from speechfuse.keys import key_of, record_key, recorded_key
from speechfuse.recipe.cache_use import record_use
from speechfuse.recipe.keys import Keys
from speechfuse.recipe.memory import knows_its_audio, refuse_trained_on
from speechfuse.recipe.options import Options, pinned
from speechfuse.recipe.origin import require_same_model, same_weights
from speechfuse.recipe.outputs import JOB_LOCK, locked
from speechfuse.recipe.sets import Sets
from speechfuse.scoring.corpus import Corpus, Settings, task_corpora

log = logging.getLogger(__name__)
_COMBINATION = 3  # raise it when the same settings come to choose other texts
SCREEN = "screen"  # in --expdir: the screen's own experiments


class Experiment:
    """With `start`, stage 4 begins from that experiment's model. With `--pretrained_model`, every training does."""

    def __init__(self, options: Options, start: "Experiment | None" = None) -> None:
        (config, self.origin), self._memos, self.start = pinned(options), options.dumpdir / "models", start
        if not config.train.epochs:
            if not self.origin or start:
                raise UserError("train.epochs=0 scores a trained model as it is, and needs --pretrained_model.")
            config = config.model_copy(update={"train": TrainConfig(epochs=0), "lora": self.origin.config.lora})
        self.config = config
        self.sets = Sets(options, config, self.origin if self.trains else None)
        self.options = replace(options, test_sets=self.sets.test_sets)
        if start:
            require_same_model(config, start.config)
            pairs = [(config.encoders[name], start.config.encoders[name]) for name in config.stream_names]
            if not all(same_weights(*pair) for pair in [*pairs, (config.llm, start.config.llm)]):
                raise UserError("a row that starts from another must keep its encoders and its LLM.")

    def __getstate__(self) -> dict[str, Any]:
        """A copy, or a job, has the settings and the data as they are now, and works out the rest again."""
        derived = {name for name, value in vars(Experiment).items() if isinstance(value, cached_property)}
        return {name: value for name, value in vars(self).items() if name not in derived}

    @property
    def trains(self) -> bool:
        return bool(self.config.train.epochs)

    @cached_property
    def before(self) -> "Experiment | None":
        """The pretrained model as it is, on the same sets."""
        if not (self.origin and self.trains and self.options.test_sets and self.options.compare):
            return None
        twin = copy.copy(self)
        twin.config, twin.options, twin.start = (
            self.origin.unchanged(self.config),
            replace(self.options, asr_tag=""),
            None,
        )
        return twin

    @property
    def remarks(self) -> list[str]:
        """What a reader of the results must know about the pretrained model."""
        if not (origin := self.origin):
            return []
        unchecked = f"{origin.folder} does not record its training audio, so the test sets are not checked against it."
        leaks = [] if knows_its_audio(origin.folder) else [unchecked]
        return [*origin.swaps(self.config), *leaks, *(self.sets.remarks if self.trains else ())]

    @property
    def fitted_sets(self) -> list[str]:
        """The sets that something is learned from."""
        options = self.options
        return (
            [options.train_set, options.valid_set] if self.trains else [options.valid_set] * self.config.decode.combine
        )

    @cached_property
    def _learned_from(self) -> str:
        if not self.origin:
            return self.sets.training_key
        return key_of(self.origin.key, self.trains and self.sets.training_key)

    @cached_property
    def sources(self) -> dict[str, Source]:
        """The model's encoders."""
        config, dumpdir = self.config, self.options.dumpdir
        return {
            name: Source(name, settings, dumpdir, config.run, self._learned_from if settings.tune else "")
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

    def clips(self, name: str) -> Sequence[Clip]:
        return self.sets.clips(name)

    def refuse_leaks(self) -> None:
        self.sets.refuse_leaks(self.trains)
        if self.origin:
            for name in self.options.test_sets:
                refuse_trained_on(self.origin.folder, name, self.clips(name))

    def corpora(self, name: str, systems: Mapping[str, Mapping[str, str]], task: str = "text") -> list[Corpus]:
        """A set and some systems' texts for it, ready to be scored as stage 6 scores them."""
        config, utterances = self.config, [clip.utterance for clip in self.clips(name)]
        settings = Settings(config.score.normalizer, **config.text.options(config.score.normalizer))
        return task_corpora(utterances, systems, settings, task)

    @cached_property
    def keys(self) -> Keys:
        start = self.start.keys.model if self.start else self.origin.key if self.origin else ""
        return Keys(self.config, self.sources, self._learned_from, start)

    @cached_property
    def folder(self) -> Path:
        name = self.options.asr_config.stem if self.trains else "as_is"
        folder = self.options.expdir / (self.options.asr_tag or f"{name}_{self.keys.model[:8]}")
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
        """A model that is only scored has no data in its own key, though combined decoding learns from some."""
        decode, options = self.config.decode, self.options
        if self.trains or not decode.combine:
            return decode.key()
        fitted = [options.valid_set, options.train_set] if decode.ngram else [options.valid_set]
        return key_of(decode.key(), [self.sets.key(name, labelled=True) for name in fitted])

    def test_key(self, name: str) -> str:
        """What a test set's hypotheses depend on. A model that was trained again may differ under the same key."""
        self.require(self.model_folder, self.keys.model, stage=4)
        weights = [pretrained.file_digest(path, self._memos) for path in self.model_folder.rglob("*.safetensors")]
        voters = {source.system: source.text_key for source in map(self.sources.__getitem__, self.config.voters)}
        combined = self.config.decode.combine and (voters, self.config.score.normalizer, _COMBINATION)
        return key_of(self.keys.model, sorted(weights), self.decode_key, combined, self.sets.key(name, labelled=False))

    def require(self, output: Path, key: str, stage: int) -> None:
        if recorded_key(output) != key:
            raise UserError(f"{output} is missing or out of date. Run stage {stage} with the same options first.")

    def list_left_out(self, name: str, reasons: Mapping[str, str]) -> None:
        if reasons and RANKS.main:
            write_entries(listing := self.folder / "left_out" / Path(name).name, reasons)
            log.warning("%s: %d utterances cannot be used, and are listed in %s", name, len(reasons), listing)

    def record_use(self) -> None:
        """So that `speechfuse cache` keeps what this experiment reads."""
        sets = {name: self.clips(name) for name in (*self.fitted_sets, *self.options.test_sets)}
        record_use(self.folder, self.options.dumpdir, self.all_sources, sets)

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Hold the experiment's folder, clear what a killed run left half written, and record whose it is."""
        with locked(self.folder):
            with locked(self.folder, JOB_LOCK):
                for leftover in list(self.folder.rglob(".*.partial")):
                    remove(leftover)
            self.record_use()
            if recorded_key(self.folder) != self.keys.model:
                write_json(self.folder / "config.json", self.config.model_dump())
                record_key(self.folder, self.keys.model)
            yield
