"""An experiment's training and validation sets, as examples for its CTC model or its LLM."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from speechfuse.data.probe import Clip
from speechfuse.device import choose_device
from speechfuse.errors import UserError
from speechfuse.features.supply import stream_shapes
from speechfuse.model.alphabet import Alphabet
from speechfuse.model.ctc import CtcModel, load_ctc
from speechfuse.model.tokens import Tokens
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.folds import held_out_parts
from speechfuse.recipe.hearing import hear, with_turns
from speechfuse.recipe.inputs import Heard, Inputs
from speechfuse.recipe.voices import fit_turn_cost


def lessons(
    experiment: Experiment,
    name: str,
    units: Tokens | Alphabet,
    heard: Mapping[str, Heard] | None = None,
    without: Sequence[Clip] = (),
) -> Inputs:
    config, clips, for_llm = experiment.config, experiment.clips(name), isinstance(units, Tokens)
    if held_out := {clip.utterance.id for clip in without}:
        clips = [clip for clip in clips if clip.utterance.id not in held_out]
    key = experiment.keys.sequences if for_llm and not heard else ""
    inputs = Inputs(clips, config, experiment.sources, units, True, heard, config.tasks if for_llm else ["text"], key)
    experiment.list_left_out(name, inputs.left_out)
    if not inputs.clips:
        remedy = "It has too few different sentences for ctc.folds." if without else "Run stage 1 to see why."
        raise UserError(f"the set {name} has no utterance that can be used. {remedy}")
    return inputs


def trained_ctc(experiment: Experiment, name: str = "ctc", folder: Path | None = None, device: str = "") -> CtcModel:
    config = experiment.config
    shapes = stream_shapes(config, experiment.sources)
    return load_ctc((folder or experiment.folder) / name, config, shapes, choose_device(device or config.run.device))


class LlmLessons(NamedTuple):
    sets: tuple[Inputs, Inputs]  # for training and validation
    valid_heard: dict[str, Heard]
    turn_cost: float | None


def llm_lessons(experiment: Experiment) -> LlmLessons:
    """With folds, each clip is heard by a CTC model that did not train on it."""
    config, options = experiment.config, experiment.options
    tokens = Tokens(config)
    train: dict[str, Heard] = {}
    valid: dict[str, Heard] = {}
    if config.llm_reads_ctc:
        ctc = trained_ctc(experiment)
        tokens = Tokens(config, ctc.alphabet)
        valid = hear(ctc, experiment.clips(options.valid_set), config, experiment.sources, tokens)
        for name, clips in (held_out_parts(experiment) or {"ctc": experiment.clips(options.train_set)}).items():
            train |= hear(trained_ctc(experiment, name), clips, config, experiment.sources, tokens)
    cost = fit_turn_cost(experiment, valid) if config.prompt.turns else None
    train_inputs, valid_inputs = (
        lessons(experiment, name, tokens, with_turns(heard, experiment.clips(name), config, experiment.sources, cost))
        for name, heard in ((options.train_set, train), (options.valid_set, valid))
    )
    return LlmLessons((train_inputs, valid_inputs), valid, cost)
