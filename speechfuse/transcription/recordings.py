"""Recordings as users give them, files or arrays, as streams of 16 kHz mono blocks."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from speechfuse.corpora.source import AUDIO_SUFFIXES, walk
from speechfuse.data.audio import AudioError, Wave, native_blocks, resampled
from speechfuse.data.datadir import Audio
from speechfuse.errors import UserError

Recording = str | os.PathLike[str] | NDArray[Any]
# soundfile reads none of these. They are listed so that a folder's recordings are not passed over in silence.
_OTHER_MEDIA = "3gp aac ac3 amr ape avi m4a m4b m4v mka mkv mov mp4 mpeg mpg webm wma wmv wv"
_ALIASES = "aifc bwf oga snd"
_NO_AUDIO = {"RAW", "HTK"}  # these suffixes seldom mean audio with a header
_BLOCK_SECONDS, _MOST_CHANNELS = 30, 64
_RATES = range(1000, 768_001)


def find_recordings(paths: Sequence[Path]) -> dict[Path, Path]:
    """Each file, and its place below the folder that it was found in."""
    names = [*(soundfile.available_formats().keys() - _NO_AUDIO), *_ALIASES.split(), *_OTHER_MEDIA.split()]
    suffixes = {*AUDIO_SUFFIXES, *(f".{name.lower()}" for name in names)}
    found: dict[Path, Path] = {}
    for given in paths:
        if not given.is_dir():
            found.setdefault(given, Path(given.name))
        elif inside := [path for path in walk(given) if path.suffix.lower() in suffixes]:
            found = {**found, **{path: path.relative_to(given) for path in inside}}
        else:
            raise UserError(f"{given} holds no audio files. Check the path, or name the files themselves.")
    return found


def _array_blocks(samples: NDArray[Any], rate: int) -> Iterator[tuple[Wave, int]]:
    array = Audio("the array")
    if rate not in _RATES:
        raise UserError(f"sample_rate is in samples a second, such as 44100, and cannot be {rate}.")
    if samples.ndim == 2:
        samples = samples if len(samples) >= samples.shape[1] else samples.T
    if samples.ndim not in (1, 2) or samples.shape[1:] > (_MOST_CHANNELS,):
        raise AudioError(array, f"its shape is {samples.shape}. Give samples, with or without an axis of channels")
    if samples.dtype.kind != "f" and samples.dtype not in (np.int16, np.int32):
        raise AudioError(array, f"its type is {samples.dtype}. Give floats from -1 to 1, int16 or int32")
    if not samples.size:
        raise AudioError(array, "empty")
    rate = int(rate)
    scale = np.float32(1 if samples.dtype.kind == "f" else -np.iinfo(samples.dtype).min)
    for first in range(0, len(samples), _BLOCK_SECONDS * rate):
        block = samples[first : first + _BLOCK_SECONDS * rate].astype(np.float32) / scale
        if not np.isfinite(block).all():
            raise AudioError(array, "holds samples that are not finite numbers")
        yield block.reshape(len(block), -1).mean(axis=1), rate


def path_of(recording: Recording) -> str:
    return os.fspath(recording) if isinstance(recording, str | os.PathLike) else ""


def read_blocks(recording: Recording, sample_rate: int) -> Iterator[Wave]:
    """`sample_rate` is an array's."""
    if not isinstance(recording, str | os.PathLike):
        yield from resampled(_array_blocks(np.asarray(recording), sample_rate))
        return
    path = Path(recording)
    try:
        yield from resampled(native_blocks(Audio(path_of(recording))))
    except AudioError as error:
        if path.is_dir():
            raise AudioError(Audio(str(path)), "a folder. Give a list of its files") from None
        if not error.reason.startswith(("unreadable", "truncated")):
            raise
        source = path.absolute()  # a name such as `-a.m4a` or `http:a.m4a` would mean something else to ffmpeg
        command = shlex.join(["ffmpeg", "-i", str(source), "-ac", "1", "-ar", "16000", f"{source}.flac"])
        raise AudioError(Audio(str(path)), f"{error.reason.rstrip('.')}. Convert it: {command}") from None
