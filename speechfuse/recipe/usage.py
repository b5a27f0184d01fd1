"""Recording in a model's folder how its experiment decodes, for `speechfuse transcribe`."""

from collections.abc import Sequence

import numpy as np

from speechfuse.data.probe import Clip
from speechfuse.decoding.ngram import count_ngrams
from speechfuse.files import read_json
from speechfuse.model.description import read_description
from speechfuse.model.usage import Usage, Weights, read_usage
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.text import target
from speechfuse.scoring.turns import is_labelled

_USUAL = 0.95  # pieces are no longer than this share of the training clips
_SHORTEST_PIECE, _LONGEST_WHOLE = 4.0, 40.0  # seconds


def training_ngrams(experiment: Experiment) -> dict[str, int] | None:
    config = experiment.config
    if not (config.decode.combine and config.decode.ngram):
        return None
    texts = (target(config.text, clip) for clip in experiment.sets.as_spoken(experiment.options.train_set))
    return count_ngrams(texts, config.decode.ngram)


def trained_usage(experiment: Experiment, clips: Sequence[Clip], same_voice: float | None = None) -> Usage:
    """All that is known before stage 5, from the `clips` that trained the model."""
    seconds = [clip.seconds for clip in clips if not clip.problem]
    piece = max(float(np.quantile(seconds, _USUAL)), _SHORTEST_PIECE)
    return Usage(
        settings=experiment.config.decode,
        langs=sorted({clip.utterance.lang for clip in clips} - {""}),
        whole_seconds=max(min(max(seconds), _LONGEST_WHOLE), piece),
        piece_seconds=piece,
        diarized=any(is_labelled(clip.utterance.text) for clip in clips),
        same_voice=same_voice,
    )


def _unrecorded(experiment: Experiment, tested: Sequence[Clip]) -> Usage:
    """For a model that was stored in format 1 or 2."""
    if experiment.trains:
        return trained_usage(experiment, experiment.clips(experiment.options.train_set))
    langs = read_description(experiment.model_folder).codes or sorted({clip.utterance.lang for clip in tested} - {""})
    return Usage(langs=langs, diarized=any(is_labelled(clip.utterance.text) for clip in tested))


def record_decoding(experiment: Experiment) -> None:
    """The model keeps the settings of `decode/`, so that trying others does not change it.

    No test clip is cut later, within reason: `transcribe` is to give it the text that was scored.
    """
    folder, tests = experiment.decode_folder, experiment.options.test_sets
    if folder.name != "decode" or not tests:
        return
    old = read_usage(experiment.model_folder)
    clips = [clip for name in tests for clip in experiment.clips(name)]
    usage, tested = old or _unrecorded(experiment, clips), max((clip.seconds for clip in clips), default=0)
    fitted = folder / tests[0] / "combination.json"
    changes = {
        "settings": experiment.config.decode,
        "whole_seconds": max(usage.whole_seconds, min(tested, _LONGEST_WHOLE)),
        "combination": Weights(**read_json(fitted)) if experiment.config.decode.combine else None,
        "batches": experiment.config.run.model_dump(
            include={"extract_seconds", "decode_batch_tokens"}, exclude_defaults=True
        ),
        "ngrams": training_ngrams(experiment),
    }
    if (usage := usage.model_copy(update=changes)) != old:
        usage.save(experiment.model_folder)
