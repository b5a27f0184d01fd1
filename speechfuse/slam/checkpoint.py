"""SLAM-LLM's `model.pt`: finding it, reading it, and what its tensors say of the model."""

import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from speechfuse import pretrained
from speechfuse.config import Pretrained
from speechfuse.errors import UserError, some

_FIRST_LAYER = "encoder_projector.linear1"
_LAYERS = {"bridge.projector.0": _FIRST_LAYER, "bridge.projector.2": "encoder_projector.linear2"}
_LORA_A = re.compile(r"llm\..*\.(\w+)\.lora_A\.default\.weight")


def slam_name(name: str) -> str:
    """What SLAM-LLM calls a SpeechLLM's weight. LoRA's names are peft's in both."""
    layer, _, kind = name.rpartition(".")
    return f"{_LAYERS.get(layer, layer)}.{kind}"


def find_checkpoint(source: str) -> Path:
    """`source` is a file, a folder that holds `model.pt`, or a hub id."""
    if (path := Path(source).expanduser()).is_file():
        return path
    if path.suffix == ".pt" or not source:
        raise UserError(f"there is no file {source}. Give a model.pt, a folder that holds one, or a hub id.")
    return pretrained.fetch(Pretrained(model=source), "model.pt")


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """The weights under SLAM-LLM's names, in full precision."""
    stored = pretrained.read_tensors(path)
    if others := [
        str(name) for name, value in stored.items() if not (isinstance(name, str) and torch.is_tensor(value))
    ]:
        raise UserError(f"{path} holds more than weights: {some(others)}. Give the model.pt that SLAM-LLM saved.")
    if broken := [name for name, weight in stored.items() if not weight.isfinite().all()]:
        raise UserError(f"{path} has NaN or infinite values in {some(broken)}. Choose an earlier checkpoint.")
    return {name: weight.float().contiguous() for name, weight in stored.items()}


def measure(weights: dict[str, Tensor]) -> dict[str, dict[str, Any]]:
    """The settings that the tensors show, by the config's section. Weights that disagree are found later."""
    shown: dict[str, dict[str, Any]] = {}
    rows = {name: len(weight) for name, weight in weights.items() if weight.ndim == 2 and len(weight)}
    if hidden := rows.get(f"{_FIRST_LAYER}.weight"):
        shown["projector"] = {"hidden": hidden}
    if adapted := [match for name in rows if (match := _LORA_A.fullmatch(name))]:
        shown["lora"] = {"rank": rows[adapted[0].string], "targets": sorted({match[1] for match in adapted})}
    return shown
