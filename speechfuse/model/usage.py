"""A model folder's `decoding.json`: what decoding needs beside the weights, so that it needs no recipe."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, PositiveFloat, ValidationError

from speechfuse.config import DecodeConfig
from speechfuse.errors import UserError
from speechfuse.files import read_json, write_json

_FILE = "decoding.json"


class Weights(BaseModel, extra="forbid"):
    """Of combined decoding, as stage 5 fitted them."""

    weights: dict[str, float]
    follow: str
    valid_errors: dict[str, float] = {}
    consensus: bool = False


class Usage(BaseModel, extra="forbid"):
    """The defaults are for a model that does not say: the papers' models take up to 30 s."""

    settings: DecodeConfig = DecodeConfig()
    langs: list[str] = []  # the codes as the training data has them
    whole_seconds: PositiveFloat = 30.0  # a clip up to this long is not cut
    piece_seconds: PositiveFloat = 20.0  # a longer one is cut into pieces of at most this
    batches: dict[Literal["extract_seconds", "decode_batch_tokens"], int] = {}  # of `run`, as they suited the model
    diarized: bool = False
    same_voice: float | None = None  # the cosine above which two turns have one speaker
    combination: Weights | None = None
    ngrams: dict[str, int] | None = None  # counts by the words, which are parted by spaces

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, self.model_dump())


def read_usage(folder: Path) -> Usage | None:
    try:
        return Usage.model_validate(read_json(path)) if (path := folder / _FILE).is_file() else None
    except ValidationError as error:
        raise UserError(f"{path} is damaged. Restore it.\n{error}") from None
