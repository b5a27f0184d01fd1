"""Clips as a model's examples: each one's cached frames, its prompt and its answer."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from speechfuse.config import ModelConfig
from speechfuse.data.batching import Numbers
from speechfuse.data.index import Picked, column
from speechfuse.data.probe import Clip
from speechfuse.decoding.timing import Letters
from speechfuse.features.supply import Supply, stream_shapes
from speechfuse.model.alphabet import Alphabet
from speechfuse.model.bridge import count_vectors
from speechfuse.model.shortening import Shortened
from speechfuse.model.speech_llm import Example
from speechfuse.model.tokens import Tokens
from speechfuse.recipe.text import first_pass, llm_target, target

_ENTRY = [("row", "i4"), ("task", "i1"), ("group", "u4"), ("length", "i4"), ("targets", "i4"), ("seconds", "f8")]
_BAD_AUDIO = -1  # in place of a length


class Heard(NamedTuple):
    """What the CTC model made of a clip."""

    text: str = ""
    shortened: Shortened | None = None
    letters: Letters | None = None


class Inputs:
    """`clips` are those given that the model can take. `left_out` maps the others' ids to the reason.

    A clip comes once for each of `tasks` that it has an answer to. `groups` has a number for its language and task.
    Only a few numbers are held per example. A large set keeps them under `key`, which must cover all that they follow
    from.
    """

    def __init__(
        self,
        clips: Sequence[Clip],
        config: ModelConfig,
        sources: Mapping[str, Supply],
        tokens: Tokens | Alphabet,
        labelled: bool,
        heard: Mapping[str, Heard] | None = None,
        tasks: Sequence[str] = ("text",),
        key: str = "",
    ) -> None:
        self._config, self._sources, self._tokens, self._tasks = config, sources, tokens, tasks
        self._labelled, self._heard = labelled, heard
        self.streams = [sources[name] for name in config.stream_names]
        self.shapes = stream_shapes(config, sources)
        entries = column(clips if key else (), ["examples", key], lambda: np.fromiter(self._survey(clips), _ENTRY))
        usable = (entries["length"] != _BAD_AUDIO) & (entries["length"] < tokens.context)
        self.left_out = {
            (clip := clips[row]).utterance.id: clip.problem
            or f"too long: {length} positions, and the LLM has {tokens.context}"
            for row, length in entries[~usable][["row", "length"]].tolist()
        }
        self.clips = Picked(clips, entries["row"][usable])
        self.lengths: Numbers = entries["length"][usable]
        self.targets: Numbers = entries["targets"][usable]
        self.groups, self.seconds, self._task_of = (entries[name][usable] for name in ("group", "seconds", "task"))

    def _survey(self, clips: Sequence[Clip]) -> Iterator[tuple[int, int, int, int, int, float]]:
        for row, clip in enumerate(clips):
            for number, task in enumerate(self._tasks):
                if self._labelled and task != "text" and not getattr(clip.utterance, task):
                    continue
                length, targets = (_BAD_AUDIO, 0) if clip.problem else self._measure(clip, self._example(clip, task))
                yield row, number, zlib.crc32(f"{clip.utterance.lang} {task}".encode()), length, targets, clip.seconds

    def _measure(self, clip: Clip, example: Example) -> tuple[int, int]:
        vectors = count_vectors([source.count_frames(clip) for source in self.streams], self.shapes)
        speech = len(example.shortened.spans) if example.shortened else vectors
        return speech + len(example.prompt) + len(example.answer), len(example.answer)

    def _example(self, clip: Clip, task: str) -> Example:
        config, tokens = self._config, self._tokens
        spelled, shortened, _ = self._heard[clip.utterance.id] if self._heard else Heard()
        passes = [
            next(iter(first_pass(config.text, self._sources[name], clip))) if name in config.encoders else spelled
            for name in config.prompt.first_pass
            if isinstance(tokens, Tokens)
        ]
        prompt = tokens.prompt(passes, task)
        if not self._labelled:
            likely = dict.fromkeys(filter(None, [*passes, spelled])) if task == "text" else ()
            return Example((), prompt, [], shortened, drafts=[tokens.answer(text) for text in likely])
        written = llm_target(config.text, clip, task) if isinstance(tokens, Tokens) else target(config.text, clip)
        transcript = target(config.text, clip) if config.ctc else ""
        return Example((), prompt, tokens.answer(written, task), shortened, transcript)

    def example(self, index: int) -> Example:
        """Without its speech."""
        return self._example(self.clips[index], self._tasks[self._task_of[index]])

    def expect(self, indices: Sequence[int]) -> None:
        for source in self.streams:
            source.expect([self.clips[index] for index in indices])

    def load(self, indices: Sequence[int]) -> list[Example]:
        streams = [source.frames([self.clips[index] for index in indices]) for source in self.streams]
        return [
            self.example(index)._replace(speech=[torch.from_numpy(stream[row]) for stream in streams])
            for row, index in enumerate(indices)
        ]
