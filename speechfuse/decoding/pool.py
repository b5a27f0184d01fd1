"""Having the LLM and the CTC model score the texts that all parts proposed."""

from collections.abc import Sequence

import torch
from torch import Tensor

from speechfuse.decoding.rescoring import score_answers
from speechfuse.decoding.scorer import llm_scorer
from speechfuse.model.alphabet import Alphabet, ctc_losses
from speechfuse.model.speech_llm import Example, SpeechLLM
from speechfuse.model.tokens import Tokens


@torch.inference_mode()
def llm_scores(
    model: SpeechLLM, tokens: Tokens, examples: Sequence[Example], pools: Sequence[Sequence[str]], task: str = "text"
) -> list[dict[str, list[float]]]:
    """For each utterance, by the score's name, a log-probability per text."""
    with model.device.autocast():
        prefixes = model.embed(examples)
        room = [int(min(tokens.context - len(prefix), 1e9)) for prefix in prefixes]
        answers = [[tokens.answer(text, task)[:most] for text in pool] for pool, most in zip(pools, room, strict=True)]
        read = {"llm": score_answers(llm_scorer(model.llm, prefixes), answers)}
        if model.config.prompt.first_pass and task == "text":
            # An LLM that has first passes mostly copies one. Without them, it says which text is likely language.
            bare = model.embed([Example((), tokens.prompt())] * len(examples))
            read["prior"] = score_answers(llm_scorer(model.llm, bare), answers)
    return [{name: rows[row] for name, rows in read.items()} for row in range(len(pools))]


def ctc_scores(scores: Tensor, alphabet: Alphabet, pool: Sequence[str]) -> list[float]:
    """The log-probability of each text under one utterance's logits [outputs, units]."""
    losses = ctc_losses([scores] * len(pool), [alphabet.answer(text) for text in pool], training=False).tolist()
    return [-loss - alphabet.unseen_cost(text) for loss, text in zip(losses, pool, strict=True)]
