"""The model folder: `config.json`, `bridge.safetensors`, and the LoRA adapter in peft's layout under `lora/`."""

from collections.abc import Mapping
from pathlib import Path

from safetensors.torch import save_file

from speechfuse.config.schema import LlmConfig
from speechfuse.device import Device
from speechfuse.files import write_json
from speechfuse.model.bundle import bundle
from speechfuse.model.description import Description, Language, read_description
from speechfuse.model.lora import load_lora, save_lora, set_lora
from speechfuse.model.speech_llm import SpeechLLM
from speechfuse.model.weights import load_weights

_BRIDGE = "bridge.safetensors"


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


def save_model(
    model: SpeechLLM,
    max_tokens_per_second: float,
    folder: Path,
    languages: Mapping[str, Language] | None = None,
    turn_cost: float | None = None,
) -> None:
    save_bridge(model, folder)
    if model.config.lora:
        save_lora(model.llm, folder / "lora")
    bundle(model.config, folder)
    description = Description(
        model=model.config,
        streams=model.shapes,
        max_tokens_per_second=max_tokens_per_second,
        languages=dict(languages or {}),
        turn_cost=turn_cost,
    )
    write_json(folder / "config.json", description.model_dump())


def load_model(folder: Path, device: Device, llm: LlmConfig | None = None) -> SpeechLLM:
    """Load a model for decoding. `llm` says where its LLM is now, if that is a folder which has moved."""
    description = read_description(folder)
    config = description.model.model_copy(update={"llm": llm} if llm else {})
    model = SpeechLLM(config, description.streams, device)
    load_bridge(model, folder)
    if config.lora:
        model.llm = load_lora(model.llm, config.lora, folder / "lora")
    return model.eval()
