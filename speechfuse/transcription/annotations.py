"""ELAN and Praat files with a tier per speaker, which `speechfuse prepare` reads back."""

import mimetypes
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from praatio.textgrid import IntervalTier, Textgrid
from pympi.Elan import Eaf

from speechfuse.transcription.result import Segment, Transcription


def _tiers(transcription: Transcription) -> dict[str, list[Segment]]:
    tiers: dict[str, list[Segment]] = {}
    for each in transcription.segments:
        tiers.setdefault("transcript" if each.speaker is None else f"speaker {each.speaker}", []).append(each)
    return tiers or {"transcript": []}


def eaf(transcription: Transcription, folder: Path = Path()) -> str:
    """`folder` is where the file will lie, for its relative link to the recording."""
    document, audio = Eaf(author="speechfuse"), Path(transcription.path).resolve()
    document.remove_tier("default")
    if transcription.path:
        kind = "audio/x-wav" if audio.suffix.lower() == ".wav" else mimetypes.guess_type(audio)[0] or "audio/*"
        document.add_linked_file(
            audio.as_uri(), f"./{quote(os.fsencode(os.path.relpath(audio, folder.resolve())))}", kind
        )
    for name, segments in _tiers(transcription).items():
        document.add_tier(name)
        for each in segments:
            document.add_annotation(name, round(1000 * each.start), round(1000 * each.end), each.text)
    with TemporaryDirectory() as scratch:
        document.to_file(path := Path(scratch, "eaf"))
        return path.read_text(encoding="utf-8")


def textgrid(transcription: Transcription) -> str:
    document, end = Textgrid(), max([transcription.seconds, *(each.end for each in transcription.segments)])
    for name, segments in _tiers(transcription).items():
        document.addTier(IntervalTier(name, [(each.start, each.end, each.text) for each in segments], 0, end))
    with TemporaryDirectory() as scratch:
        document.save(str(path := Path(scratch, "grid")), "long_textgrid", includeBlankSpaces=True)
        return path.read_text(encoding="utf-8")
