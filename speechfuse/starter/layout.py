"""Recognising what kind of data a path holds."""

from pathlib import Path

from speechfuse.corpora.output import DROPPED
from speechfuse.corpora.source import AUDIO_SUFFIXES, walk
from speechfuse.corpora.table import TABLE_SUFFIXES
from speechfuse.errors import UserError
from speechfuse.starter.kaldi import KALDI, data_directories

_ANNOTATIONS = {".eaf": "elan", ".textgrid": "textgrid"}
_COMMON_VOICE_TABLES = ("validated.tsv", "train.tsv")
DESCRIPTIONS = {
    "commonvoice": "Common Voice",
    "table": "a table",
    "elan": "ELAN files",
    "textgrid": "TextGrid files",
    "folder": "audio and text files",
    KALDI: "Kaldi directories",
}


def _is_common_voice(folder: Path) -> bool:
    return (folder / "clips").is_dir() and any(_has_client_ids(folder / name) for name in _COMMON_VOICE_TABLES)


def _has_client_ids(table: Path) -> bool:
    if not table.is_file():
        return False
    with table.open("rb") as stream:
        return b"client_id" in stream.readline()


def _kind_of_file(path: Path) -> str:
    if path.suffix.lower() in AUDIO_SUFFIXES:
        raise UserError(f"{path} is a recording. Give its ELAN or TextGrid file, or the folder with the transcripts.")
    if (path.parent / "wav.scp").is_file() and path.name in ("wav.scp", "text"):
        raise UserError(f"{path} is one file of a Kaldi directory. Give its folder, {path.parent}.")
    if _is_common_voice(path.parent) and _has_client_ids(path):
        raise UserError(f"{path} is one table of Common Voice. Give its folder, {path.parent}.")
    return _ANNOTATIONS.get(path.suffix.lower(), "table")


def _kind_of_folder(folder: Path) -> str:
    if data_directories(folder):
        return KALDI
    # A locale's folder, a release's, or the one that a release was unpacked in.
    if any(_is_common_voice(clips.parent) for depth in range(3) for clips in folder.glob("*/" * depth + "clips")):
        return "commonvoice"
    files = list(walk(folder))
    recordings = {path.with_suffix("") for path in files if path.suffix.lower() in AUDIO_SUFFIXES}
    signs: dict[str, Path] = {}
    for path in files:
        if (suffix := path.suffix.lower()) in _ANNOTATIONS:
            signs.setdefault(_ANNOTATIONS[suffix], path)
        elif suffix == ".txt" and path.with_suffix("") in recordings:
            signs.setdefault("folder", path)
        elif suffix in TABLE_SUFFIXES and path.parent == folder and path.name != DROPPED:
            signs.setdefault("table", path)
    if len(signs) > 1:
        found = " and ".join(f"{DESCRIPTIONS[kind]} ({path.relative_to(folder)})" for kind, path in signs.items())
        choices = " or ".join(f"--kind {kind}" for kind in signs)
        raise UserError(f"{folder} holds {found}. Say which has the transcripts, with {choices}.")
    if signs:
        return next(iter(signs))
    if recordings:
        raise UserError(
            f"{folder} holds {len(recordings)} recordings but no transcripts for them. Put a .txt, .eaf or .TextGrid "
            "file of the same name beside each, or give --data a table with the columns `audio` and `text`."
        )
    raise UserError(
        f"{folder} holds no recordings ({', '.join(AUDIO_SUFFIXES)}), annotations, tables or Kaldi directories. "
        "Correct --data, or convert the audio to one of those formats."
    )


def kind_of(path: Path) -> str:
    """The name of the importer for `path`, or `KALDI`."""
    return _kind_of_folder(path) if path.is_dir() else _kind_of_file(path)
