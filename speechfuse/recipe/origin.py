"""The trained model that an experiment starts from, and what the experiment may change of it."""

from pathlib import Path
from typing import TypeVar

from speechfuse import pretrained
from speechfuse.config import Config, EncoderConfig, ModelConfig, Pretrained, TrainConfig
from speechfuse.errors import UserError
from speechfuse.keys import key_of
from speechfuse.model.description import read_description

P = TypeVar("P", bound=Pretrained)
_KEPT = ("frame_ms", "normalize_features", "fusion", "projector", "shorten", "stream_names")
_CTC_TRAINING = {"dropout", "epochs", "lr", "batch_size", "augment", "folds", "weight"}


def _made_of(config: ModelConfig) -> dict[str, object]:
    """What trained weights depend on, apart from the frozen models."""
    parts: dict[str, object] = {name.replace("stream_names", "streams"): getattr(config, name) for name in _KEPT}
    for name in config.stream_names:
        each = config.encoders[name]
        parts[f"encoders.{name}"] = each.layer, each.window or "padded", each.averaged
    lora = config.lora and config.lora.model_dump(exclude={"dropout"})
    return parts | {"ctc": config.ctc and config.ctc.model_dump(exclude=_CTC_TRAINING), "lora": lora}


def require_same_model(config: ModelConfig, start: ModelConfig) -> None:
    """Only a start without LoRA may gain it."""
    new, old = _made_of(config), _made_of(start)
    if differing := [name for name, value in old.items() if value != new.get(name) and (name, value) != ("lora", None)]:
        raise UserError(f"a model that starts from another must keep its {differing[0]}. Leave that setting as it was.")


def same_weights(one: Pretrained, other: Pretrained) -> bool:
    adapters = [each.adapter if isinstance(each, EncoderConfig) else None for each in (one, other)]
    return one.revision == other.revision and adapters[0] == adapters[1]


class Origin:
    """A model folder given as `--pretrained_model`. `memos` remembers the hashes of files."""

    def __init__(self, folder: Path, memos: Path) -> None:
        self.folder, self._memos = folder, memos
        self.description = read_description(folder)
        self.config = self.description.model
        weights = sorted(pretrained.file_digest(path, memos) for path in folder.rglob("*.safetensors"))
        self.key = key_of(
            weights, self.config.key(exclude={"llm": {"model"}, "encoders": {"__all__": {"model", "code"}}})
        )

    def _pinned(self, settings: P, old: Pretrained | None) -> P:
        if not (old and old.revision) or settings.model != old.model or settings.revision:
            return pretrained.pin(settings, self._memos)
        pinned = pretrained.pin(settings.model_copy(update={"revision": old.revision}), self._memos)
        if pinned.revision != old.revision:
            raise UserError(f"{old.model} has changed since {self.folder} was trained on it. Restore it.")
        return pinned

    def pin(self, config: Config) -> Config:
        """A frozen model that the config does not replace keeps the revision that was trained on."""
        require_same_model(config, self.config)
        encoders = {name: self._pinned(each, self.config.encoders.get(name)) for name, each in config.encoders.items()}
        llm = self._pinned(config.llm, self.config.llm)
        if not same_weights(llm, self.config.llm):
            raise UserError(f"{self.folder} was trained into {self.config.llm.model}, and cannot take another LLM.")
        return config.model_copy(update={"encoders": encoders, "llm": llm})

    def swaps(self, config: Config) -> list[str]:
        """A sentence for each encoder that a pinned config replaces."""
        return [
            f"The encoder {name} is {new.model}, in place of {old.model}, which {self.folder} was trained on."
            for name, old in self.config.encoders.items()
            if (new := config.encoders.get(name)) and not same_weights(new, old)
        ]

    def unchanged(self, config: Config) -> Config:
        """A pinned config with this model in it as it is. A frozen model that has only moved keeps its new place."""
        encoders = {
            name: old.model_copy(update={"model": new.model, "code": new.code})
            if (new := config.encoders.get(name)) and same_weights(new, old)
            else self._pinned(old.model_copy(update={"revision": None}), old)
            for name, old in self.config.encoders.items()
        }
        model = dict(self.config) | {"encoders": encoders, "llm": config.llm}
        return config.model_copy(update=model | {"train": TrainConfig(epochs=0)})

    def adapter(self, name: str, settings: EncoderConfig) -> Path | None:
        """The folder of this model's tuned encoder, if it fits these settings."""
        old = self.config.encoders.get(name)
        if not (old and old.tune and settings.tune and same_weights(old, settings)):
            return None
        fits = (old.tune.rank, old.tune.alpha) == (settings.tune.rank, settings.tune.alpha)
        return self.folder / "encoders" / name if fits else None
