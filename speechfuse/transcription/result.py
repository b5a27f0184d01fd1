"""What transcribing a recording gives. Times are in seconds from its start."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Word:
    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Segment:
    """A piece of the recording or, from a diarizing model, one speaker's turn in it."""

    start: float
    end: float
    text: str
    speaker: int | None = None  # counts from 0 over the whole recording
    words: tuple[Word, ...] = ()  # where the model has a CTC head


@dataclass(frozen=True)
class Transcription:
    path: str  # empty for an array
    seconds: float
    lang: str
    text: str  # the whole recording's, with any speakers' labels
    segments: tuple[Segment, ...]

    def __str__(self) -> str:
        return self.text

    def render(self, format: str, folder: str | os.PathLike[str] = ".") -> str:
        """As `text`, `json`, `srt`, `vtt`, `eaf` or `textgrid`. ELAN links to the recording from `folder`."""
        from speechfuse.transcription.output import render

        return render(self, format, Path(folder))
