"""What each utterance's audio holds: its fingerprint, length and faults. Each file is read once and remembered."""

import hashlib
import os
import re
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from speechfuse.data.audio import AudioError, Wave, read_native
from speechfuse.data.datadir import Audio, Utterance, read_datadir
from speechfuse.files import read_json, write_json
from speechfuse.keys import file_stamp, key_of

SILENT = "silent"
SILENT_PEAK = 10 ** (-60 / 20)  # 60 dB below full scale


class Clip(NamedTuple):
    """An utterance with the facts about its audio."""

    utterance: Utterance
    digest: str  # of the samples, so the same audio has the same digest under any name; empty if unreadable
    seconds: float
    problem: str  # why the audio is of no use (`SILENT`, or why it cannot be read); empty if it is sound


def is_silent(samples: Wave) -> bool:
    return bool(np.ptp(samples) / 2 < SILENT_PEAK)


def _measure(audio: Audio) -> tuple[str, float, str]:
    try:
        samples, rate = read_native(audio)
    except AudioError as error:
        return "", 0.0, error.reason
    digest = key_of(hashlib.sha256(samples.data).hexdigest(), rate)
    return digest, len(samples) / rate, SILENT * is_silent(samples)


def _stamp(audio: Audio) -> str:
    """Changes when the audio may have changed. For a command, that covers every file that it names."""
    names = [audio.source]
    if audio.piped:
        names = ["".join(word) for word in re.findall(r"""'([^']*)'|"([^"]*)"|([^\s'"|<>=;]+)""", audio.source)]
    return key_of(audio, [file_stamp(Path(name)) for name in names if os.path.isfile(name)])  # noqa: PTH113


def probe(utterances: Sequence[Utterance], memo: Path | None = None, jobs: int = 1) -> list[Clip]:
    """Read the audio of each utterance, except where the file `memo` knows it and it has not changed."""
    stamps = [_stamp(utterance.audio) for utterance in utterances]
    known = read_json(memo) if memo and memo.is_file() else {}
    facts = {stamp: known[stamp] for stamp in stamps if stamp in known}
    unread = {stamp: u.audio for stamp, u in zip(stamps, utterances, strict=True) if stamp not in facts}
    if unread:
        order = sorted(unread, key=lambda stamp: unread[stamp][:2])
        with ProcessPoolExecutor(max(jobs, 1)) as pool:
            audios = [unread[stamp] for stamp in order]
            measured = pool.map(_measure, audios, chunksize=32) if jobs > 1 else map(_measure, audios)
            progress = tqdm(measured, "reading audio", len(order), unit="utt", disable=None, leave=False)
            facts.update(zip(order, progress, strict=True))
        # Unreadable audio is tried again next time: the cause may be a missing program or mount.
        readable = {stamp: fact for stamp, fact in facts.items() if fact[0]}
        if memo and readable.keys() != known.keys():
            write_json(memo, readable, indent=None)
    return [Clip(utterance, *facts[stamp]) for stamp, utterance in zip(stamps, utterances, strict=True)]


def load_clips(folder: Path, dumpdir: Path | None = None, lang: str = "", jobs: int = 1) -> list[Clip]:
    """Read and probe a data directory, remembering the facts under `dumpdir`."""
    memo = dumpdir / "audio" / f"{key_of(str(folder.resolve()))}.json" if dumpdir else None
    return probe(read_datadir(folder, lang), memo, jobs)
