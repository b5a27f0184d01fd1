"""Parting the training set, so that the LLM learns from a CTC model's real errors and not to copy it."""

from collections.abc import Mapping, Sequence

from speechfuse.data.probe import Clip
from speechfuse.keys import key_of
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.text import target


def held_out_parts(experiment: Experiment) -> Mapping[str, Sequence[Clip]]:
    """The clips that each fold's CTC model does not train on. Clips of the same sentence stay together."""
    config, names = experiment.config, experiment.config.fold_names
    parts: dict[str, list[Clip]] = {name: [] for name in names}
    if names:
        clips = experiment.clips(experiment.options.train_set)
        texts = [target(config.text, clip) for clip in clips]
        ranks = {text: rank for rank, text in enumerate(sorted(set(texts), key=key_of))}
        for clip, text in zip(clips, texts, strict=True):
            parts[names[ranks[text] % len(names)]].append(clip)
    return parts
