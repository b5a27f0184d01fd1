"""Running the CTC model over clips before they are batched for the LLM."""

from collections.abc import Iterator, Mapping, Sequence

import torch
from torch import Tensor

from speechfuse.config import Config
from speechfuse.data.audio import SAMPLE_RATE
from speechfuse.data.batching import split_by_length
from speechfuse.data.probe import Clip
from speechfuse.decoding.timing import letters_on
from speechfuse.decoding.turns import label_turns
from speechfuse.decoding.voices import Sound
from speechfuse.features.supply import Supply
from speechfuse.model.ctc import CtcModel
from speechfuse.model.shortening import Shortener
from speechfuse.model.tokens import Tokens
from speechfuse.recipe.inputs import Heard, Inputs


@torch.no_grad()
def ctc_outputs(
    ctc: CtcModel, clips: Sequence[Clip], config: Config, sources: Mapping[str, Supply]
) -> Iterator[tuple[str, Tensor]]:
    """The id and the logits [outputs, units] of each clip whose audio is sound."""
    inputs = Inputs(clips, config, sources, ctc.alphabet, labelled=False)
    for batch in split_by_length(inputs.lengths, config.run.micro_batch_tokens):
        with ctc.device.autocast():
            scores = ctc.scores([example.speech for example in inputs.load(batch)])
        yield from zip((inputs.clips[index].utterance.id for index in batch), scores, strict=True)


def hear(
    ctc: CtcModel, clips: Sequence[Clip], config: Config, sources: Mapping[str, Supply], tokens: Tokens
) -> dict[str, Heard]:
    shorten = config.shorten and Shortener(
        config.shorten.units, ctc.outputs_per_frame, tokens.unit_tokens, tokens.prompt()
    )
    heard, seconds = {}, config.frame_ms / ctc.outputs_per_frame / 1000
    for key, scores in ctc_outputs(ctc, clips, config, sources):
        letters = letters_on(scores.argmax(dim=-1).tolist(), ctc.alphabet.units, seconds)
        heard[key] = Heard(ctc.alphabet.best_path(scores), shorten(scores) if shorten else None, letters)
    return heard


def sound_of(clip: Clip, config: Config, sources: Mapping[str, Supply]) -> Sound | None:
    """The frames that best tell voices apart: a speaker encoder's, or else the first stream's."""
    if not config.stream_names:
        return None
    source = sources[config.speaker_stream or config.stream_names[0]]
    return Sound(source.frames([clip])[0], source.info.hop / SAMPLE_RATE)


def with_turns(
    heard: Mapping[str, Heard], clips: Sequence[Clip], config: Config, sources: Mapping[str, Supply], cost: float | None
) -> dict[str, Heard]:
    """With the `cost` of a turn, which a model with `prompt.turns` has, the texts get speakers' labels."""
    labelled = dict(heard)
    for clip in clips if cost else ():
        each = heard.get(clip.utterance.id)
        if cost and each and each.letters and (sound := sound_of(clip, config, sources)):
            labelled[clip.utterance.id] = each._replace(text=label_turns(each.text, each.letters, sound, cost))
    return labelled
