"""Downloading all that a config's models need, so that jobs can load them without a network."""

import json
from collections.abc import Iterator
from pathlib import Path

from speechfuse.config import EncoderConfig, ModelConfig, Pretrained
from speechfuse.files import read_text
from speechfuse.pretrained import unavailable

# A repository often holds its weights several times over, in other formats, so files are asked for by name.
_WEIGHTS = ["model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"]
_SETTINGS = ["generation_config.json", "preprocessor_config.json", "processor_config.json"]
_TOKENIZER = ["tokenizer_config.json", "tokenizer.json", "tokenizer.model", "vocab.json", "merges.txt"]
_TOKENS = ["special_tokens_map.json", "added_tokens.json", "normalizer.json"]
_OTHER_KINDS = {
    "ecapa": ["hyperparams.yaml", "embedding_model.ckpt"],
    "ecapa2": ["ecapa2.pt"],
    "nelf": ["train.yaml", "model.pth", "tokens.txt", "bpe.model", "stats.npz"],
}


def _file(source: Pretrained, name: str, needed: bool = True) -> Path | None:
    """None if the model has no such file. The hub's cache remembers that too, so a rerun asks for nothing."""
    import huggingface_hub as hub
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        if (known := hub.try_to_load_from_cache(source.model, name, revision=source.revision)) is not None:
            return Path(known) if isinstance(known, str) else None
        return Path(hub.hf_hub_download(source.model, name, revision=source.revision))
    except RemoteEntryNotFoundError:
        return None
    except (OSError, ValueError) as error:
        if needed:
            raise unavailable(source.model, error) from None
        return None


def _names(source: Pretrained) -> Iterator[tuple[str, bool]]:
    """Each file, and whether it is an error that the hub cannot be asked for it."""
    encoder = source if isinstance(source, EncoderConfig) else None
    if encoder and encoder.kind in _OTHER_KINDS:
        yield from ((name, name != "stats.npz") for name in _OTHER_KINDS[encoder.kind])
        return
    yield "config.json", True
    weights = next(filter(None, (_file(source, name, needed=False) for name in _WEIGHTS)), None)
    if weights is None:
        yield _WEIGHTS[0], True
    elif weights.suffix == ".json":
        yield from ((shard, True) for shard in sorted(set(json.loads(read_text(weights))["weight_map"].values())))
    adapters = [f"adapter.{encoder.adapter}.safetensors"] if encoder and encoder.adapter else []
    yield from ((name, False) for name in (*_SETTINGS, *_TOKENIZER, *_TOKENS, *adapters))


def fetch_models(config: ModelConfig) -> None:
    """The config must be pinned. A model in a local folder needs nothing."""
    for source in (*config.encoders.values(), config.llm):
        if not Path(source.model).expanduser().is_dir():
            for name, needed in _names(source):
                _file(source, name, needed)
