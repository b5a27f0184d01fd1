"""The table of encoder adapters."""

from typing import TYPE_CHECKING

from speechfuse import plugins, pretrained
from speechfuse.config import EncoderConfig
from speechfuse.errors import UserError
from speechfuse.keys import key_of

if TYPE_CHECKING:
    from speechfuse.features.encoder import Encoder

# These are not transformers models, so a config must give their `kind`. Their output has no variants to choose from.
_NAMED = {
    "ecapa": "speechfuse.features.ecapa:Ecapa",
    "ecapa2": "speechfuse.features.ecapa2:Ecapa2",
    "nelf": "speechfuse.features.nelf:Nelf",
    "imported": "speechfuse.features.imported:Imported",
}
# The others go by the `model_type` in their config.json. XLS-R and MMS are of the type wav2vec2.
ENCODERS = {
    "whisper": "speechfuse.features.whisper:Whisper",
    "wav2vec2": "speechfuse.features.wav2vec2:Wav2Vec2",
    "hubert": "speechfuse.features.wav2vec2:Wav2Vec2",
    "wavlm": "speechfuse.features.wav2vec2:Wav2Vec2",
    **_NAMED,
}
TUNABLE = {
    "whisper": "speechfuse.features.tuned_whisper:TunedWhisper",
    **dict.fromkeys(["wav2vec2", "hubert", "wavlm"], "speechfuse.features.tuned_wav2vec2:TunedWav2Vec2"),
}


def refuse_foreign_settings(settings: EncoderConfig) -> None:
    """This needs no model, so it holds even when the cache has everything and the encoder is never opened."""
    foreign = [] if settings.kind == "nelf" else ["code", "decoder"]
    if settings.decoder == "translate":
        foreign = ["code", "tune"] if settings.kind == "whisper" else ["decoder"]
    foreign += ["layer", "window", "adapter", "tune"] if settings.kind in _NAMED else []
    for name in foreign:
        if getattr(settings, name) is not None:
            raise UserError(f"the encoder {settings.model} does not take `{name}`. Remove it, or correct `kind`.")


def open_encoder(settings: EncoderConfig, device: str = "auto") -> "Encoder":
    """Make the adapter for a model. Its weights are loaded when it first encodes."""
    from transformers import AutoConfig

    from speechfuse.device import choose_device

    refuse_foreign_settings(settings)
    kind = settings.kind or pretrained.load(AutoConfig, settings).model_type
    if not settings.kind and kind not in (types := [name for name in ENCODERS if name not in _NAMED]):
        # A model's own files may not choose the code that runs.
        raise UserError(f"unknown encoder {kind!r} in {settings.model}. Choose from {', '.join(types)}, or set `kind`.")
    if settings.tune and kind not in TUNABLE:
        raise UserError(f"the encoder {settings.model} cannot be tuned; only {', '.join(TUNABLE)} can. Remove `tune`.")
    return plugins.resolve(kind, TUNABLE if settings.tune else ENCODERS, "encoder")(settings, choose_device(device))


def weights_key(settings: EncoderConfig, tuning_data: str) -> str:
    """What a pinned encoder's weights depend on. `tuning_data` is the key of the data that would tune them."""
    code = plugins.source_key(settings.kind, ENCODERS, "encoder") if settings.kind else ""
    stock = key_of(settings.key(exclude={"model", "layer", "window", "tune", "pool", "code", "decoder"}), code)
    if not settings.tune:
        return stock
    return key_of(stock, settings.tune.key(exclude={"beam"}), settings.window == "trimmed", tuning_data)
