"""From a batch of examples to the LLM's transcripts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from speechfuse.config import DecodeConfig
from speechfuse.decoding.combination import Candidates, Combination
from speechfuse.decoding.guards import GUARDS, length_guard
from speechfuse.decoding.scorer import LLMScorer, can_verify
from speechfuse.decoding.search import search_all
from speechfuse.decoding.timing import Letters
from speechfuse.model.speech_llm import Example, SpeechLLM
from speechfuse.model.tokens import Tokens


class Transcript(NamedTuple):
    text: str
    guard: str = ""  # the guard that acted on the LLM, if one did
    shares: NDArray[np.float16] | None = None  # [T, streams], where the fusion is a gate
    parts: Mapping[str, str] = {}  # the own text of `llm` and of `ctc`
    candidates: Candidates | None = None
    letters: Letters | None = None  # what the CTC model heard, and when

    def with_ctc(self, spelled: str, letters: Letters | None) -> "Transcript":
        """Add the CTC model's text, and use it where the LLM would not stop or had no room."""
        text = spelled if self.guard in ("loop", "length", "too_long") else self.text
        return self._replace(text=text, parts={**self.parts, "ctc": spelled}, letters=letters)

    def chosen(self, combination: Combination | None) -> str:
        return combination.choose(self.candidates) if combination and self.candidates else self.text


@torch.inference_mode()
def transcribe_batch(
    model: SpeechLLM,
    tokens: Tokens,
    examples: Sequence[Example],
    limits: Sequence[int],
    settings: DecodeConfig,
    guarded: bool = True,
) -> list[Transcript]:
    """Unless `guarded`, only its limit ends a text that the LLM does not end."""
    guards = GUARDS if guarded else [length_guard]
    drafts = [example.drafts for example in examples] if can_verify(model.llm) else []
    with model.device.autocast():
        found = search_all(LLMScorer(model.llm, model.embed(examples)), limits, tokens.eos, settings, guards, drafts)
        shares = None if model.bridge is None else model.bridge.shares([example.speech for example in examples])
    transcripts = []
    for row, (hypothesis, *_) in enumerate(found):
        # No answer in training has a second line, so one here is the LLM carrying on by itself.
        line = tokens.text(hypothesis.tokens).strip()
        line, _, more = line.partition("\n") if guarded else (line, "", "")
        text, weights = " ".join(line.split()), None if shares is None else shares[row].half().cpu().numpy()
        transcripts.append(Transcript(text, "chat" if more else hypothesis.guard, weights, {"llm": text}))
    return transcripts
