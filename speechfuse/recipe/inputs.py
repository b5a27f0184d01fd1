"""Clips as a model's examples: each one's cached frames, its prompt and its answer."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import torch

from speechfuse.config import ModelConfig
from speechfuse.data.probe import Clip
from speechfuse.decoding.timing import Letters
from speechfuse.features.supply import Supply, stream_shapes
from speechfuse.model.alphabet import Alphabet
from speechfuse.model.bridge import count_vectors
from speechfuse.model.shortening import Shortened
from speechfuse.model.speech_llm import Example
from speechfuse.model.tokens import Tokens
from speechfuse.recipe.text import first_pass, llm_target, target


class Heard(NamedTuple):
    """What the CTC model made of a clip."""

    text: str = ""
    shortened: Shortened | None = None
    letters: Letters | None = None


class Inputs:
    """`clips` are those given that the model can take. `left_out` maps the others' ids to the reason.

    A clip comes once for each of `tasks` that it has an answer to. `groups` has each one's language and task.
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
    ) -> None:
        self.streams = [sources[name] for name in config.stream_names]
        self.shapes = stream_shapes(config, sources)
        self.clips: list[Clip] = []
        self.lengths: list[int] = []
        self.groups: list[tuple[str, str]] = []
        self.left_out: dict[str, str] = {}
        self.examples: list[Example] = []  # without their speech
        for clip, task in product(clips, tasks):
            if labelled and task != "text" and not getattr(clip.utterance, task):
                continue
            if clip.problem:
                self.left_out[clip.utterance.id] = clip.problem
                continue
            spelled, shortened, _ = heard[clip.utterance.id] if heard else Heard()
            passes = [
                next(iter(first_pass(config.text, sources[name], clip))) if name in config.encoders else spelled
                for name in config.prompt.first_pass
                if isinstance(tokens, Tokens)
            ]
            transcript = target(config.text, clip) if labelled else ""
            written = llm_target(config.text, clip, task) if labelled and isinstance(tokens, Tokens) else transcript
            prompt, answer = tokens.prompt(passes, task), tokens.answer(written, task) if labelled else []
            speech = count_vectors([source.count_frames(clip) for source in self.streams], self.shapes)
            length = (len(shortened.spans) if shortened else speech) + len(prompt) + len(answer)
            if length >= tokens.context:
                self.left_out[clip.utterance.id] = f"too long: {length} positions, and the LLM has {tokens.context}"
                continue
            self.clips.append(clip)
            likely = [] if labelled or task != "text" else dict.fromkeys(filter(None, [*passes, spelled]))
            drafts = [tokens.answer(text) for text in likely]
            self.examples.append(Example((), prompt, answer, shortened, transcript, drafts))
            self.lengths.append(length)
            self.groups.append((clip.utterance.lang, task))
        self.answers = [example.answer for example in self.examples]

    def load(self, indices: Sequence[int]) -> list[Example]:
        streams = [source.frames([self.clips[index] for index in indices]) for source in self.streams]
        return [
            self.examples[index]._replace(speech=[torch.from_numpy(stream[row]) for stream in streams])
            for row, index in enumerate(indices)
        ]
