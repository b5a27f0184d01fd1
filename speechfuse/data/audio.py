"""Reading audio: any rate and any number of channels become 16 kHz mono."""

import io
import mmap
import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from speechfuse.data.datadir import Audio
from speechfuse.errors import UserError

SAMPLE_RATE = 16000
_OVERSHOOT_SECONDS = 0.5  # how far a segment may run past the end of its recording, as in Kaldi
_BLOCK_FRAMES = 1 << 22  # read this many at a time, since a stream's header may claim any length
# libsndfile reads what is left of a cut file without complaint, and mentions the shortfall only in its log.
_SHORTFALL = re.compile(r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", re.M)
_PLACEHOLDER_BYTES = 0x7F000000  # a program that writes to a pipe puts a size of at least this in the header
_MP3_TAIL_BYTES = 4096  # room for a last frame and short tags

Wave = NDArray[np.float32]


class AudioError(UserError):
    """A recording cannot be used. `reason` says why, without naming it."""

    def __init__(self, audio: Audio, reason: str) -> None:
        super().__init__(f"{audio.source}: {reason}")
        self.reason = reason


@lru_cache(maxsize=1)  # the segments of one recording come one after another
def _run(command: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["bash", "-o", "pipefail", "-c", command], stdin=subprocess.DEVNULL, capture_output=True)


def _open(audio: Audio) -> soundfile.SoundFile:
    if not audio.piped:
        if not os.path.isfile(audio.source):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
            raise AudioError(audio, "no such file")
        if audio.source.lower().endswith(".raw"):
            raise AudioError(audio, "unreadable: it does not say its rate")
        return soundfile.SoundFile(os.fsencode(Path(audio.source).absolute()))
    done = _run(audio.source)
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[-200:]
        raise AudioError(audio, f"the command failed with status {done.returncode}: {said}")
    content = done.stdout
    if content.startswith(b"RIFF") and b"data\0\0\0\0" in content[:256]:  # a stream's other way to say "unknown"
        content = content.replace(b"data\0\0\0\0", b"data\xff\xff\xff\xff", 1)
    return soundfile.SoundFile(io.BytesIO(content))


def _cut_short(sound: soundfile.SoundFile) -> bool:
    """Whether the file ends before its header, or its last Ogg page, says that it should."""
    log = sound.extra_info
    sizes = [(int(stated), int(found)) for stated, found in _SHORTFALL.findall(log)]
    # A few bytes are a writer's miscount of padding or of the header.
    return any(found + 64 < stated < _PLACEHOLDER_BYTES for stated, found in sizes) or "lacks an end-of-stream" in log


def _counts_frames(mp3: Path) -> bool:
    """Whether an MP3 states its length. Otherwise the length is only estimated from the file's size."""
    with mp3.open("rb") as stream:
        return re.search(rb"(Xing|Info)\0\0\0", stream.read(4096)) is not None


def _goes_on(path: Path, sound: soundfile.SoundFile) -> bool:
    """Whether libsndfile stopped early. It reads only the first of joined files, and may guess an MP3 too short."""
    if sound.format not in ("MP3", "OGG"):
        return False
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if sound.format == "OGG":  # a stream's first page, after an ordinary one
            return content.rfind(b"OggS\0\2") > content.find(b"OggS\0\0") >= 0
        with suppress(soundfile.LibsndfileError), soundfile.SoundFile(stream.fileno(), closefd=False) as again:
            again.seek(again.frames)
            rest = content[os.lseek(stream.fileno(), 0, os.SEEK_CUR) :]
            return len(rest.partition(b"APETAGEX")[0].rstrip(b"\0")) > _MP3_TAIL_BYTES
    return False


def native_blocks(audio: Audio) -> Iterator[tuple[Wave, int]]:
    """Yield the mono samples at the recording's own rate a block at a time, each with that rate."""
    try:
        with _open(audio) as sound:
            rate = sound.samplerate
            first = round(audio.start * rate)
            last = sound.frames if audio.end is None else round(audio.end * rate)
            if first > sound.frames or last > sound.frames + _OVERSHOOT_SECONDS * rate:
                raise AudioError(audio, f"the segment runs past the recording's end at {sound.frames / rate:.2f} s")
            # A segment that lies in what is left of a cut recording is sound. A command's header proves nothing.
            to_end = last >= sound.frames and not audio.piped
            if to_end and _cut_short(sound):
                raise AudioError(audio, "truncated")
            if first:
                sound.seek(first)
            at = first
            while at < last and len(block := sound.read(min(last - at, _BLOCK_FRAMES), "float32", always_2d=True)):
                if not np.isfinite(samples := block.mean(axis=1)).all():
                    raise AudioError(audio, "holds samples that are not finite numbers")
                at += len(block)
                yield samples, rate
            lacking = min(last, sound.frames) - at > rate // 10 and not audio.piped
            if lacking and (sound.format != "MP3" or _counts_frames(Path(audio.source))):
                raise AudioError(audio, "truncated")
            if to_end and not lacking and _goes_on(Path(audio.source), sound):
                raise AudioError(audio, f"unreadable after {at / rate:.1f} s: it is joined, or misstates its length")
    except soundfile.LibsndfileError as error:
        raise AudioError(audio, f"unreadable: {error.error_string}") from None
    if at == first:
        raise AudioError(audio, "empty")


def read_native(audio: Audio) -> tuple[Wave, int]:
    """Return the mono samples at the recording's own rate, and that rate."""
    blocks, rates = zip(*native_blocks(audio), strict=True)
    return np.concatenate(blocks), rates[0]


def resampled(blocks: Iterable[tuple[Wave, int]]) -> Iterator[Wave]:
    """A stream of blocks with their rate, at 16 kHz."""
    stream = None
    for samples, rate in blocks:
        if rate != SAMPLE_RATE:
            stream = stream or soxr.ResampleStream(rate, SAMPLE_RATE, 1)
        yield stream.resample_chunk(samples) if stream else samples
    if stream:
        yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def played(blocks: Iterable[tuple[Wave, int]], speed: float) -> Wave:
    """At 16 kHz. Another speed changes the pitch too, as in Kaldi's perturbation."""
    return np.concatenate(list(resampled((samples, round(rate * speed)) for samples, rate in blocks)))


def read_audio(audio: Audio) -> Wave:
    """Return the mono samples at 16 kHz."""
    return played(native_blocks(audio), audio.speed)


def stated_seconds(path: str) -> float:
    """The length that a file's header gives, without decoding it; 0 if the file cannot be opened."""
    try:
        with _open(Audio(path)) as sound:
            return sound.frames / sound.samplerate
    except (AudioError, soundfile.LibsndfileError):
        return 0.0
