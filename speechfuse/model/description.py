"""A model folder's `config.json`. Reading it needs no torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, PositiveFloat, ValidationError

from speechfuse.config import ModelConfig
from speechfuse.errors import UserError
from speechfuse.files import read_json
from speechfuse.model.bundle import located

FORMAT = 3  # each format so far only adds to the one before, so all are read alike


class StreamShape(NamedTuple):
    width: int
    stack: int  # k: how many of the encoder's frames make one vector for the LLM
    averaged: bool = False  # those k frames are averaged, and not stacked

    @property
    def copies(self) -> int:
        """How many frames' features lie side by side in one vector."""
        return 1 if self.averaged else self.stack


class Place(BaseModel, extra="forbid", frozen=True):
    """A data directory of one language."""

    folder: str
    key: str  # of its ids and transcripts, to tell whether the folder still holds them


class Language(BaseModel, extra="forbid", frozen=True):
    """A language that trained the model, and where its data was."""

    hours: float | None = None
    source: str = ""  # in words, for data that was never on this machine
    train: Place | None = None
    valid: Place | None = None
    test: Place | None = None


class Description(BaseModel, extra="forbid"):
    format: int = FORMAT
    model: ModelConfig  # with the frozen models pinned to their revisions
    streams: Sequence[StreamShape]
    max_tokens_per_second: float
    languages: dict[str, Language] = {}  # by code; format 1 does not say
    turn_cost: PositiveFloat | None = None  # with `prompt.turns`

    @property
    def codes(self) -> list[str]:
        """Of the languages that are known."""
        return [code for code in self.languages if code != "und"]


def read_description(folder: Path) -> Description:
    if not (path := folder / "config.json").is_file():
        raise UserError(f"{folder} is not a model folder: it has no config.json. Give an experiment's model/ folder.")
    stored = read_json(path, dict)
    if "format" not in stored:
        raise UserError(f"{folder} is not a speechfuse model folder. Give an experiment's model/ folder.")
    if (version := stored["format"]) not in range(1, FORMAT + 1):
        raise UserError(f"{path} is in model format {version}, and this speechfuse reads up to {FORMAT}. Upgrade it.")
    try:
        description = Description.model_validate(stored)
    except ValidationError as error:
        raise UserError(f"{path} is damaged. Restore it, or remove its folder and train again.\n{error}") from None
    return description.model_copy(update={"model": located(description.model, folder)})
