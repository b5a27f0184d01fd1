"""The state of an unfinished training, in one file that is replaced atomically. The one before it is kept too."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from torch import Tensor

from speechfuse.errors import UserError
from speechfuse.files import atomic, remove

log = logging.getLogger(__name__)


@dataclass
class Progress:
    """How far training has come. The data order, the learning rate and dropout all follow from `step`."""

    step: int = 0
    loss: float = 0.0  # summed over this epoch so far
    tokens: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)  # a row per finished epoch
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights with the lowest validation loss


def _previous(path: Path) -> Path:
    return path.with_suffix(".previous.pt")


def save_checkpoint(path: Path, weights: Mapping[str, Tensor], optimizer: Any, progress: Progress) -> None:
    state = {"weights": dict(weights), "optimizer": optimizer.state_dict(), "progress": vars(progress)}
    with atomic(path) as scratch:
        with scratch.open("wb") as stream:
            torch.save(state, stream)
        if path.is_file():
            path.replace(_previous(path))


def load_checkpoint(path: Path) -> tuple[dict[str, Tensor], dict[str, Any], Progress] | None:
    """Return the trained weights, the optimiser's state and the progress, if there is a checkpoint."""
    files = list(filter(Path.is_file, (path, _previous(path))))
    for file in files:
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
        except (RuntimeError, UnpicklingError, EOFError, OSError):
            continue
        if file != files[0]:
            log.warning("the checkpoint %s is damaged, so training goes on from the one before it", path)
        return state["weights"], state["optimizer"], Progress(**state["progress"])
    if files:
        names = " and ".join(map(str, files))
        raise UserError(f"the checkpoint {files[0]} is damaged. Remove {names} to start this stage again.")
    return None


def remove_checkpoint(path: Path) -> None:
    remove(_previous(path))
    remove(path)
