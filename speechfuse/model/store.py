"""The model folder: `config.json`, `bridge.safetensors`, and the LoRA adapter in peft's layout under `lora/`."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError
from safetensors.torch import save_file

from speechfuse.config import ModelConfig
from speechfuse.config.schema import LlmConfig
from speechfuse.device import Device
from speechfuse.errors import UserError
from speechfuse.files import read_json, write_json
from speechfuse.model.bridge import StreamShape
from speechfuse.model.lora import load_lora, save_lora, set_lora
from speechfuse.model.speech_llm import SpeechLLM
from speechfuse.model.weights import load_weights

FORMAT = 2  # each format so far only adds to the one before, so all are read alike
_BRIDGE = "bridge.safetensors"


class Description(BaseModel, extra="forbid"):
    """The contents of `config.json`."""

    format: int = FORMAT
    model: ModelConfig  # with the frozen models pinned to their revisions
    streams: Sequence[StreamShape]
    max_tokens_per_second: float


def save_bridge(model: SpeechLLM, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    if model.bridge is not None:
        save_file(model.bridge.state_dict(), folder / _BRIDGE)


def load_bridge(model: SpeechLLM, folder: Path) -> None:
    if model.bridge is not None:
        load_weights(model.bridge, folder / _BRIDGE)


def load_trained(model: SpeechLLM, folder: Path) -> None:
    """Give a model in training the weights that a model folder, or stage 3, holds."""
    load_bridge(model, folder)
    if (folder / "lora").is_dir():
        set_lora(model.llm, folder / "lora")


def save_model(model: SpeechLLM, max_tokens_per_second: float, folder: Path) -> None:
    save_bridge(model, folder)
    if model.config.lora:
        save_lora(model.llm, folder / "lora")
    description = Description(model=model.config, streams=model.shapes, max_tokens_per_second=max_tokens_per_second)
    write_json(folder / "config.json", description.model_dump())


def read_description(folder: Path) -> Description:
    path = folder / "config.json"
    stored = read_json(path)
    if (version := stored.get("format") if isinstance(stored, dict) else None) not in range(1, FORMAT + 1):
        raise UserError(f"{path} is in model format {version}, and this speechfuse reads up to {FORMAT}. Upgrade it.")
    try:
        return Description.model_validate(stored)
    except ValidationError as error:
        raise UserError(f"{path} is damaged. Restore it, or remove its folder and train again.\n{error}") from None


def load_model(folder: Path, device: Device, llm: LlmConfig | None = None) -> SpeechLLM:
    """Load a model for decoding. `llm` says where its LLM is now, if that is a folder which has moved."""
    description = read_description(folder)
    config = description.model.model_copy(update={"llm": llm} if llm else {})
    model = SpeechLLM(config, description.streams, device)
    load_bridge(model, folder)
    if config.lora:
        model.llm = load_lora(model.llm, config.lora, folder / "lora")
    return model.eval()
