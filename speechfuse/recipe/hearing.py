"""Running the CTC model over clips before they are batched for the LLM."""

from collections.abc import Iterator, Mapping, Sequence

import torch
from torch import Tensor

from speechfuse.config import Config
from speechfuse.data.batching import split_by_length
from speechfuse.data.probe import Clip
from speechfuse.features.source import Source
from speechfuse.model.ctc import CtcModel
from speechfuse.model.shortening import Shortener
from speechfuse.model.tokens import Tokens
from speechfuse.recipe.inputs import Heard, Inputs


@torch.no_grad()
def ctc_outputs(
    ctc: CtcModel, clips: Sequence[Clip], config: Config, sources: Mapping[str, Source]
) -> Iterator[tuple[str, Tensor]]:
    """The id and the logits [outputs, units] of each clip whose audio is sound."""
    inputs = Inputs(clips, config, sources, ctc.alphabet, labelled=False)
    for batch in split_by_length(inputs.lengths, config.run.micro_batch_tokens):
        with ctc.device.autocast():
            scores = ctc.scores([example.speech for example in inputs.load(batch)])
        yield from zip((inputs.clips[index].utterance.id for index in batch), scores, strict=True)


def hear(
    ctc: CtcModel, clips: Sequence[Clip], config: Config, sources: Mapping[str, Source], tokens: Tokens
) -> dict[str, Heard]:
    shorten = config.shorten and Shortener(
        config.shorten.units, ctc.outputs_per_frame, tokens.unit_tokens, tokens.prompt()
    )
    return {
        key: Heard(ctc.alphabet.best_path(scores), shorten(scores) if shorten else None)
        for key, scores in ctc_outputs(ctc, clips, config, sources)
    }
