"""Speech recognition with fused, frozen speech encoders and an LLM."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from speechfuse.errors import UserError
from speechfuse.transcription.result import Segment, Transcription, Word

if TYPE_CHECKING:
    from speechfuse.transcription.transcriber import Transcriber

__all__ = ["Segment", "Transcription", "UserError", "Word", "load"]


def load(
    model: str | os.PathLike[str],
    *,
    device: str = "auto",
    trust_code: bool = False,
    frozen: Mapping[str, str | os.PathLike[str]] | None = None,
) -> "Transcriber":
    """Open a model folder, by its path or its hub id, on the device `cpu` or `cuda`.

    A model that names a custom class opens only with `trust_code`. `frozen` gives the folder of `llm`, or of an
    encoder by its name, where that has moved or cannot be fetched.
    """
    from speechfuse.transcription.folder import open_folder

    places = {name: os.fspath(place) for name, place in (frozen or {}).items()}
    opened = open_folder(os.fspath(model), device, trust_code, places)

    from speechfuse.transcription.transcriber import Transcriber

    return Transcriber(opened)
