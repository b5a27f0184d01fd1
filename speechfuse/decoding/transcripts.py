"""From a batch of examples to the LLM's transcripts."""

from collections.abc import Sequence

import torch

from speechfuse.config import DecodeConfig
from speechfuse.decoding.guards import GUARDS, length_guard
from speechfuse.decoding.result import Transcript
from speechfuse.decoding.scorer import LLMScorer, can_verify
from speechfuse.decoding.search import search_all
from speechfuse.model.speech_llm import Example, SpeechLLM
from speechfuse.model.tokens import Tokens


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
