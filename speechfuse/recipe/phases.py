"""The trainings of stages 3 and 4. Each starts from the one before it, and writes one folder of the experiment."""

import logging
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import torch

from speechfuse.config import TrainConfig
from speechfuse.data.probe import Clip
from speechfuse.decoding.guards import generous_rate
from speechfuse.device import choose_device
from speechfuse.errors import UserError, some
from speechfuse.features.supply import stream_shapes
from speechfuse.files import atomic, read_json, remove, write_json
from speechfuse.keys import record_key
from speechfuse.model.alphabet import Alphabet, common_pieces
from speechfuse.model.ctc import CtcModel, WithCtcLoss, load_ctc
from speechfuse.model.speech_llm import SpeechLLM
from speechfuse.model.store import load_trained, save_bridge, save_model
from speechfuse.model.tokens import Tokens
from speechfuse.model.weights import Trainable
from speechfuse.recipe.card import write_card
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.folds import held_out_parts
from speechfuse.recipe.hearing import hear, with_turns
from speechfuse.recipe.inputs import Heard, Inputs
from speechfuse.recipe.memory import record_audio
from speechfuse.recipe.text import target
from speechfuse.recipe.usage import trained_usage
from speechfuse.recipe.voices import fit_same_voice, fit_turn_cost
from speechfuse.training.trainer import Phase, Trainer

log = logging.getLogger(__name__)


def _inputs(
    experiment: Experiment,
    name: str,
    units: Tokens | Alphabet,
    heard: Mapping[str, Heard] | None = None,
    without: Sequence[Clip] = (),
) -> Inputs:
    held_out = {clip.utterance.id for clip in without}
    clips = [clip for clip in experiment.clips(name) if clip.utterance.id not in held_out]
    tasks = experiment.config.tasks if isinstance(units, Tokens) else ["text"]
    inputs = Inputs(clips, experiment.config, experiment.sources, units, labelled=True, heard=heard, tasks=tasks)
    experiment.list_left_out(name, inputs.left_out)
    if not inputs.clips:
        remedy = "It has too few different sentences for ctc.folds." if without else "Run stage 1 to see why."
        raise UserError(f"the set {name} has no utterance that can be used. {remedy}")
    return inputs


@contextmanager
def _trained(
    experiment: Experiment, name: str, model: Trainable, phase: Phase, settings: TrainConfig, sets: Sequence[Inputs]
) -> Iterator[Path]:
    """Train the model, and yield a folder to save it in, which then becomes the experiment's folder `name`."""
    train, valid = sets
    checkpoint, output = experiment.folder / f"checkpoint_{phase.name}.pt", experiment.folder / name
    history = Trainer(model, phase, settings, experiment.config.run).fit(
        train, valid, checkpoint, train.groups, [lang for lang, _ in valid.groups]
    )
    if name == "model":
        earlier = [source.tuned_folder for source in experiment.tuned_sources]
        earlier += [experiment.folder / start for start in ("ctc", "projector") if start in experiment.keys.warm_starts]
        history = [row for folder in earlier for row in read_json(folder / "history.json")] + history
    with atomic(output) as scratch:
        write_json(scratch / "history.json", history)
        yield scratch
        record_key(scratch, experiment.keys.warm_starts.get(name, experiment.keys.model))
    remove(checkpoint)
    log.info("wrote %s", output)


def trained_ctc(experiment: Experiment, name: str = "ctc", folder: Path | None = None) -> CtcModel:
    config = experiment.config
    shapes = stream_shapes(config, experiment.sources)
    return load_ctc((folder or experiment.folder) / name, config, shapes, choose_device(config.run.device))


class _LlmData(NamedTuple):
    sets: tuple[Inputs, Inputs]  # for training and validation
    valid_heard: dict[str, Heard]
    turn_cost: float | None


def _llm_inputs(experiment: Experiment) -> _LlmData:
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
        _inputs(experiment, name, tokens, with_turns(heard, experiment.clips(name), config, experiment.sources, cost))
        for name, heard in ((options.train_set, train), (options.valid_set, valid))
    )
    return _LlmData((train_inputs, valid_inputs), valid, cost)


def _speech_llm(experiment: Experiment, train: Inputs) -> tuple[SpeechLLM, Trainable]:
    """A new model, whose fusion is the CTC model's if there is one; and that model with any auxiliary loss."""
    config = experiment.config
    model = SpeechLLM(config, train.shapes, choose_device(config.run.device), config.train.seed)
    if config.run.gradient_checkpointing:
        model.checkpoint_gradients()
    if not (config.ctc and model.bridge):
        return model, model
    ctc = trained_ctc(experiment)
    model.bridge.fusion.load_state_dict(ctc.fuser.fusion.state_dict())
    return model, WithCtcLoss(model, ctc, config.ctc.weight) if config.ctc.weight else model


def train_ctc(experiment: Experiment, name: str) -> None:
    """`name` is `ctc`, or a fold's. All have the same units."""
    config, options = experiment.config, experiment.options
    assert config.ctc
    texts = [target(config.text, clip) for clip in experiment.clips(options.train_set)]
    old = trained_ctc(experiment, folder=experiment.origin.folder) if experiment.origin else None
    if old:
        alphabet = Alphabet([*texts, old.alphabet.letters], old.alphabet.pieces)
    else:
        alphabet = Alphabet(texts, common_pieces(texts, config.ctc.pieces))
    train = _inputs(experiment, options.train_set, alphabet, without=held_out_parts(experiment).get(name, ()))
    sets = train, _inputs(experiment, options.valid_set, alphabet)
    torch.manual_seed(config.train.seed)
    model = CtcModel(config, train.shapes, alphabet, choose_device(config.run.device))
    if old:
        model.start_from(old)
    needed = (len(answer) + sum(a == b for a, b in pairwise(answer)) for answer in train.answers)  # a repeat takes two
    outputs = (
        model.outputs_per_frame * (n - len(answer)) for n, answer in zip(train.lengths, train.answers, strict=True)
    )
    if crowded := [
        clip.utterance.id for clip, need, room in zip(train.clips, needed, outputs, strict=True) if need > room
    ]:
        log.warning("%s: these transcripts are too long for their audio, and teach nothing: %s", name, some(crowded))
    # Its validation loss can rise for a while before the falling rate brings it down, so all epochs are run.
    settings = TrainConfig(seed=config.train.seed, batch_size=config.ctc.batch_size, patience=config.ctc.epochs)
    with _trained(experiment, name, model, Phase(name, config.ctc.epochs, config.ctc.lr), settings, sets) as folder:
        model.save(folder)


def train_bridge(experiment: Experiment) -> None:
    settings, sets = experiment.config.train, _llm_inputs(experiment).sets
    model, student = _speech_llm(experiment, sets[0])
    phase = Phase("projector", settings.projector_epochs, settings.projector_lr)
    with _trained(experiment, "projector", student, phase, settings, sets) as folder:
        save_bridge(model, folder)


def train_lora(experiment: Experiment) -> None:
    settings, (sets, valid_heard, turn_cost) = experiment.config.train, _llm_inputs(experiment)
    usage = trained_usage(experiment, sets[0].clips, fit_same_voice(experiment, valid_heard))
    model, student = _speech_llm(experiment, sets[0])
    model.add_lora()
    start = experiment.start.model_folder if experiment.start else experiment.options.pretrained_model
    languages = experiment.sets.remember(experiment.folder / "data")
    if start:
        load_trained(model, start)
    elif "projector" in experiment.keys.warm_starts:
        load_trained(model, experiment.folder / "projector")
    rate = generous_rate([len(answer) / c.seconds for answer, c in zip(sets[0].answers, sets[0].clips, strict=True)])
    rate = max(rate, experiment.origin.description.max_tokens_per_second) if experiment.origin else rate
    with _trained(experiment, "model", student, Phase("lora", settings.epochs, settings.lr), settings, sets) as folder:
        save_model(model, rate, folder, languages, turn_cost)
        record_audio(folder, sets[0].clips, start)
        usage.save(folder)
        write_card(folder, experiment.folder.name, [experiment.options.train_set, experiment.options.valid_set])
        for source in experiment.tuned_sources:
            shutil.copytree(source.tuned_folder, folder / "encoders" / source.name)
        if experiment.config.ctc:
            shutil.copytree(experiment.folder / "ctc", folder / "ctc")
