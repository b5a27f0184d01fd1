"""From a batch of examples to the LLM's transcripts."""

from collections.abc import Sequence

import torch

from speechfuse.config import DecodeConfig
from speechfuse.decoding.guards import GUARDS, Guard, length_guard
from speechfuse.decoding.result import Transcript
from speechfuse.decoding.scorer import llm_scorer
from speechfuse.decoding.search import Hypothesis, search_all
from speechfuse.model.speech_llm import Example, SpeechLLM
from speechfuse.model.tokens import Tokens


@torch.inference_mode()
def search_batch(
    model: SpeechLLM,
    examples: Sequence[Example],
    limits: Sequence[int],
    eos: int,
    settings: DecodeConfig,
    guards: Sequence[Guard],
) -> list[Hypothesis]:
    """Each example's best hypothesis."""
    with model.device.autocast():
        scorer, drafts = llm_scorer(model.llm, model.embed(examples)), [example.drafts for example in examples]
        return [found[0] for found in search_all(scorer, limits, eos, settings, guards, drafts)]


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
    found = search_batch(model, examples, limits, tokens.eos, settings, guards)
    with model.device.autocast():
        shares = None if model.bridge is None else model.bridge.shares([example.speech for example in examples])
    transcripts = []
    for row, hypothesis in enumerate(found):
        # No answer in training has a second line, so one here is the LLM carrying on by itself.
        line = tokens.text(hypothesis.tokens).strip()
        line, _, more = line.partition("\n") if guarded else (line, "", "")
        text, weights = " ".join(line.split()), None if shares is None else shares[row].half().cpu().numpy()
        transcripts.append(Transcript(text, "chat" if more else hypothesis.guard, weights, {"llm": text}))
    return transcripts
