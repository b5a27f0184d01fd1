"""What a diarizing model learns from its validation set about telling voices apart."""

import logging
from collections.abc import Mapping

from speechfuse.decoding.turns import TURN_COSTS
from speechfuse.decoding.voices import Voice, same_voice_threshold, timed_turns, turn_voices
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.hearing import sound_of, with_turns
from speechfuse.recipe.inputs import Heard
from speechfuse.recipe.text import llm_target
from speechfuse.scoring.error_rates import sa_wer

log = logging.getLogger(__name__)
_MOST_CLIPS = 500


def fit_turn_cost(experiment: Experiment, heard: Mapping[str, Heard]) -> float:
    """The cost of a turn at which the validation set's words get their speakers most often right."""
    config, name = experiment.config, experiment.options.valid_set
    some = {key: heard[key] for key in list(heard)[:: len(heard) // _MOST_CLIPS + 1]}
    labelled = {
        str(cost): {
            key: each.text
            for key, each in with_turns(some, experiment.clips(name), config, experiment.sources, cost).items()
        }
        for cost in TURN_COSTS
    }
    corpora = experiment.corpora(name, labelled)
    errors = {cost: sum(sa_wer(corpus, str(cost)).counts[:, 1:].sum() for corpus in corpora) for cost in TURN_COSTS}
    best = min(errors, key=errors.__getitem__)
    log.info("turns: a cost of %.3g suits %s best", best, name)
    return best


def fit_same_voice(experiment: Experiment, heard: Mapping[str, Heard]) -> float | None:
    """It takes `utt2voices`, which says who is the same speaker in different examples."""
    config, named = experiment.config, list[tuple[str, Voice]]()
    clips = [c for c in experiment.clips(experiment.options.valid_set) if c.utterance.voices and not c.problem]
    for clip in clips[:: len(clips) // _MOST_CLIPS + 1]:
        letters, names = heard.get(clip.utterance.id, Heard()).letters, clip.utterance.voices.split()
        turns = timed_turns(llm_target(config.text, clip), letters, clip.seconds)
        voices = turn_voices(turns, sound_of(clip, config, experiment.sources)) if turns else {}
        if len(voices) == len(names):  # or a speaker without words has shifted the labels
            named += zip(names, voices.values(), strict=True)
    return same_voice_threshold(named)
