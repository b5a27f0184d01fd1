"""The utterances that a benchmark runs on: real ones, or noise with the lengths of LibriSpeech dev-clean."""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import NormalDist

import numpy as np
import soundfile

from speechfuse.data.audio import SAMPLE_RATE
from speechfuse.data.datadir import Audio, Utterance, read_datadir

# A log-normal fit to dev-clean's durations in seconds, and that set's speaking rate.
_LOG_SECONDS = NormalDist(1.79, 0.60)
_WORDS_PER_SECOND = 2.8
_PROSE = (
    "the old ferryman had promised that we should cross before nightfall but when we came down to the water "
    "he was nowhere to be seen and my companion who disliked waiting began to unfasten the boat himself"
)
WORDS = _PROSE.split()


def made_up(count: int, seed: int, folder: Path) -> list[Utterance]:
    """Durations are the fit's evenly spaced quantiles, so even a few utterances have its mean."""
    random = np.random.default_rng(seed)
    utterances = []
    for index, rank in enumerate(random.permutation(count)):
        seconds = min(np.exp(_LOG_SECONDS.inv_cdf((rank + 0.5) / count)), 30)
        path = folder / f"{index}.wav"
        soundfile.write(path, random.normal(0, 0.1, round(seconds * SAMPLE_RATE)), SAMPLE_RATE)
        words = random.choice(WORDS, round(seconds * _WORDS_PER_SECOND))
        utterances.append(Utterance(f"{index:06}", Audio(str(path)), " ".join(words)))
    return utterances


def drawn(count: int, seed: int, source: Path, folder: Path) -> list[Utterance]:
    """A seeded sample of a data directory, or of LibriSpeech in its own layout."""
    folders = [source]
    if not (source / "wav.scp").is_file():
        command = [sys.executable, "-m", "speechfuse", "prepare", "librispeech", source, folder / "librispeech"]
        if status := subprocess.call(list(map(str, command)), stdout=sys.stderr):
            raise SystemExit(status)
        folders = sorted(path.parent for path in folder.glob("librispeech/*/wav.scp"))
    utterances = [utterance for datadir in folders for utterance in read_datadir(datadir)]
    return [utterances[index] for index in np.random.default_rng(seed).permutation(len(utterances))[:count]]


def chosen(args: argparse.Namespace, count: int, folder: Path) -> list[Utterance]:
    return drawn(count, args.seed, args.data, folder) if args.data else made_up(count, args.seed, folder)
