"""A trained model, transcribing clips whose encoders' output is at hand."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from speechfuse.config import Config
from speechfuse.data.batching import split_by_length
from speechfuse.data.probe import SILENT, Clip
from speechfuse.decoding.combination import Candidates
from speechfuse.decoding.guards import token_limit
from speechfuse.decoding.pool import llm_scores
from speechfuse.decoding.result import Transcript
from speechfuse.decoding.transcripts import transcribe_batch
from speechfuse.decoding.voices import Sound
from speechfuse.device import choose_device
from speechfuse.features.supply import Supply
from speechfuse.memory import in_halves
from speechfuse.model.ctc import load_ctc
from speechfuse.model.description import read_description
from speechfuse.model.store import load_model
from speechfuse.model.tokens import Tokens
from speechfuse.recipe.candidates import Proposer
from speechfuse.recipe.hearing import hear, sound_of, with_turns
from speechfuse.recipe.inputs import Heard, Inputs

T = TypeVar("T")
_UNGUARDED_TOKENS = 256  # even without guards, a text has to end


class Recognizer:
    def __init__(
        self, folder: Path, config: Config, sources: Mapping[str, Supply], ngrams: Mapping[str, int] | None
    ) -> None:
        self.config, self.sources, device = config, sources, choose_device(config.run.device)
        self.model = load_model(folder, device, config.llm)
        self.ctc = load_ctc(folder / "ctc", config, self.model.shapes, device) if config.ctc else None
        self.tokens = Tokens(config, self.ctc.alphabet if self.ctc else None)
        description = read_description(folder)
        self.rate = config.decode.max_tokens_per_second or description.max_tokens_per_second
        self.turn_cost = description.turn_cost
        self.proposer = Proposer(config, sources, self.ctc, ngrams) if config.decode.combine else None

    def _inputs(self, clips: Sequence[Clip], task: str) -> tuple[dict[str, Heard], Inputs]:
        heard = hear(self.ctc, clips, self.config, self.sources, self.tokens) if self.ctc else {}
        heard = with_turns(heard, clips, self.config, self.sources, self.turn_cost)
        return heard, Inputs(clips, self.config, self.sources, self.tokens, labelled=False, heard=heard, tasks=[task])

    def _search(self, clips: Sequence[Clip], guarded: bool, task: str = "text") -> tuple[Inputs, dict[str, Transcript]]:
        settings = self.config.decode
        heard, inputs = self._inputs(clips, task)
        least = 0 if guarded else _UNGUARDED_TOKENS
        limits = [
            int(min(max(token_limit(clip.seconds, self.rate), least), self.tokens.context - length))
            for clip, length in zip(inputs.clips, inputs.lengths, strict=True)
        ]
        copies = 1 if self.model.packs else settings.beam  # of the prompt
        sizes = [copies * length + settings.beam * limit for length, limit in zip(inputs.lengths, limits, strict=True)]

        def search(batch: Sequence[int]) -> list[Transcript]:
            own = [limits[index] for index in batch]
            return transcribe_batch(self.model, self.tokens, inputs.load(batch), own, settings, guarded)

        done = {inputs.clips[index].utterance.id: found for index, found in self._each("decoding", search, sizes)}
        for clip in clips:
            if (key := clip.utterance.id) in inputs.left_out:
                done[key] = Transcript("", {SILENT: "silence", "": "too_long"}.get(clip.problem, "bad_audio"))
        return inputs, {
            key: each.with_ctc(heard[key].text, heard[key].letters) if key in heard else each
            for key, each in done.items()
        }

    def transcribe(self, clips: Sequence[Clip], rescore: bool = True) -> dict[str, Transcript]:
        """With `decode.combine`, the transcripts carry candidates, among which the caller chooses."""
        inputs, done = self._search(clips, guarded=True)
        if self.proposer:
            pools = self.proposer.propose(inputs.clips, {key: each.parts for key, each in done.items()})
            scored = self._rescored(inputs, list(pools.values())) if rescore else pools.values()
            for key, pool in zip(pools, scored, strict=True):
                done[key] = done[key]._replace(candidates=pool)
        return done

    def answer(self, clips: Sequence[Clip], task: str) -> dict[str, str]:
        """A translation, or the likeliest of the topics. A clip that the LLM cannot take gets neither."""
        if task != "topic":
            return {key: each.parts.get("llm", "") for key, each in self._search(clips, True, task)[1].items()}
        (_, inputs), labels = self._inputs(clips, task), self.config.prompt.topics
        topics = dict.fromkeys(inputs.left_out, "")
        for index, scores in self._scores("classifying", inputs, [labels] * len(inputs.clips), task):
            topics[inputs.clips[index].utterance.id] = max(zip(scores["llm"], labels, strict=True))[1]
        return topics

    def with_unguarded(self, clips: Sequence[Clip], done: Mapping[str, Transcript]) -> dict[str, Transcript]:
        """Add what the LLM writes with no guards. In a greedy search that differs only where a guard acted."""
        again = [clip for clip in clips if done[clip.utterance.id].guard or self.config.decode.beam > 1]
        _, free = self._search([c._replace(problem="") if c.problem == SILENT else c for c in again], guarded=False)
        return {
            key: each._replace(parts={**each.parts, "unguarded": free.get(key, each).parts.get("llm", "")})
            for key, each in done.items()
        }

    def sound(self, clip: Clip) -> Sound | None:
        return sound_of(clip, self.config, self.sources)

    def _rescored(self, inputs: Inputs, pools: list[Candidates]) -> list[Candidates]:
        for index, scores in self._scores("rescoring", inputs, [pool.texts for pool in pools]):
            pools[index] = pools[index]._replace(scores={**pools[index].scores, **scores})
        return pools

    def _scores(
        self, title: str, inputs: Inputs, pools: Sequence[Sequence[str]], task: str = "text"
    ) -> Iterator[tuple[int, dict[str, list[float]]]]:
        def score(batch: Sequence[int]) -> list[dict[str, list[float]]]:
            return llm_scores(self.model, self.tokens, inputs.load(batch), [pools[index] for index in batch], task)

        sizes = [
            sum(length + len(self.tokens.answer(text, task)) for text in pool)
            for length, pool in zip(inputs.lengths, pools, strict=True)
        ]
        return self._each(title, score, sizes)

    def _each(
        self, title: str, work: Callable[[Sequence[int]], Sequence[T]], sizes: Sequence[int]
    ) -> Iterator[tuple[int, T]]:
        """Each example's index and result, worked out in batches."""
        with tqdm(desc=title, total=len(sizes), unit="utt", disable=None) as progress:
            for batch in split_by_length(sizes, self.config.run.decode_batch_tokens, 0 if self.model.packs else 0.5):
                yield from zip(batch, in_halves(work, batch), strict=True)
                progress.update(len(batch))
