"""A set's decoding in parts. Each part is a job's unit of work, and is kept in a file until stage 5 is done."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from speechfuse.data.probe import Clip
from speechfuse.decoding.combination import Candidates
from speechfuse.decoding.result import Transcript
from speechfuse.files import read_json, write_json
from speechfuse.keys import key_of
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.usage import training_ngrams

_LONGEST_SECONDS = 3600  # of audio, which is the most that a killed job loses


class Part(NamedTuple):
    clips: Sequence[Clip]
    tested: bool  # false if it serves only to fit combined decoding
    path: Path

    @property
    def seconds(self) -> float:
        return sum(clip.seconds for clip in self.clips)


def cut(experiment: Experiment, name: str, tested: bool, folder: Path) -> Iterator[Part]:
    """Parts of equal duration, at least one for each job. The clips of a part are of similar length."""
    clips, key = experiment.clips(name), experiment.test_key(name)
    seconds = np.array([clip.seconds for clip in clips])
    count = max(math.ceil(seconds.sum() / _LONGEST_SECONDS), experiment.options.inference_nj)
    order = seconds.argsort(kind="stable")
    middles = seconds[order].cumsum() - seconds[order] / 2
    for rows in np.split(order, middles.searchsorted(seconds.sum() * np.arange(1, count) / count)):
        if own := sorted(rows.tolist()):
            yield Part([clips[row] for row in own], tested, folder / f"{key_of(key, tested, own)}.json")


def _plain(transcript: Transcript) -> list[Any]:
    shares = None if transcript.shares is None else transcript.shares.tolist()
    return [transcript.text, transcript.guard, shares, transcript.parts, transcript.candidates]


def decode_parts(experiment: Experiment, parts: Sequence[Part]) -> None:
    from speechfuse.recipe.recognizer import Recognizer

    config = experiment.config
    recognizer = Recognizer(experiment.model_folder, config, experiment.sources, training_ngrams(experiment))
    for clips, tested, path in parts:
        if path.is_file():  # a job that was requeued starts again from its first part
            continue
        done = recognizer.transcribe(clips)
        if tested and config.decode.unguarded:
            done = recognizer.with_unguarded(clips, done)
        answers = {task: recognizer.answer(clips, task) for task in config.tasks[1:] if tested}
        write_json(path, {"text": {key: _plain(each) for key, each in done.items()}, **answers}, indent=None)


def join(parts: Sequence[Part]) -> tuple[dict[str, Transcript], dict[str, dict[str, str]]]:
    """A set's transcripts in the order of their ids, and its answers to the other tasks."""
    found: dict[str, dict[str, Any]] = {"text": {}}
    for part in parts:
        for task, own in read_json(part.path, dict).items():
            found.setdefault(task, {}).update(own)
    transcripts = {
        key: Transcript(text, guard, shares and np.array(shares, np.float16), texts, pool and Candidates(*pool))
        for key, (text, guard, shares, texts, pool) in sorted(found.pop("text").items())
    }
    return transcripts, found
