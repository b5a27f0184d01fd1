"""The trainings of stages 3 and 4. Each starts from the one before it, and writes one folder of the experiment."""

import logging
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import torch

from speechfuse.config import TrainConfig
from speechfuse.decoding.guards import generous_rate
from speechfuse.device import choose_device
from speechfuse.errors import some
from speechfuse.files import atomic, read_json, write_json
from speechfuse.jobs.ranks import RANKS
from speechfuse.keys import record_key
from speechfuse.model.alphabet import Alphabet, common_pieces
from speechfuse.model.ctc import CtcModel, WithCtcLoss
from speechfuse.model.speech_llm import SpeechLLM
from speechfuse.model.store import load_trained, save_bridge, save_model
from speechfuse.model.weights import Trainable
from speechfuse.recipe.card import write_card
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.folds import held_out_parts
from speechfuse.recipe.inputs import Inputs
from speechfuse.recipe.lessons import lessons, llm_lessons, trained_ctc
from speechfuse.recipe.memory import record_audio
from speechfuse.recipe.text import target
from speechfuse.recipe.usage import trained_usage
from speechfuse.recipe.voices import fit_same_voice
from speechfuse.training.checkpoint import remove_checkpoint
from speechfuse.training.trainer import Phase, Trainer

log = logging.getLogger(__name__)


def _train(
    experiment: Experiment,
    model: Trainable,
    phase: Phase,
    settings: TrainConfig,
    sets: Sequence[Inputs],
    save: Callable[[Path], None],
) -> None:
    """Train the model, and have `save` fill a folder, which then becomes the phase's."""
    (train, valid), name = sets, "model" if phase.name == "lora" else phase.name
    checkpoint, output = experiment.folder / f"checkpoint_{phase.name}.pt", experiment.folder / name
    langs, events = [clip.utterance.lang for clip in valid.clips], experiment.folder / "tensorboard" / phase.name
    trainer = Trainer(model, phase, settings, experiment.config.run)
    history = trainer.fit(train, valid, checkpoint, train.groups, langs, events)
    if not RANKS.main:
        return
    if name == "model":
        earlier = [source.tuned_folder for source in experiment.tuned_sources]
        earlier += [experiment.folder / start for start in ("ctc", "projector") if start in experiment.keys.warm_starts]
        history = [row for folder in earlier for row in read_json(folder / "history.json")] + history
    with atomic(output) as scratch:
        write_json(scratch / "history.json", history)
        save(scratch)
        record_key(scratch, experiment.keys.warm_starts.get(name, experiment.keys.model))
    remove_checkpoint(checkpoint)
    log.info("wrote %s", output)


def _speech_llm(experiment: Experiment, train: Inputs) -> tuple[SpeechLLM, Trainable]:
    """A new model, whose fusion is the CTC model's if there is one; and that model with any auxiliary loss."""
    config = experiment.config
    model = SpeechLLM(config, train.shapes, choose_device(config.run.device), config.train.seed)
    if config.run.gradient_checkpointing:
        model.checkpoint_gradients()
    if model.bridge:
        model.bridge.augment = config.train.augment
    if not (config.ctc and model.bridge):
        return model, model
    ctc = trained_ctc(experiment)
    model.bridge.fusion.load_state_dict(ctc.fuser.fusion.state_dict())
    return model, WithCtcLoss(model, ctc, config.ctc.weight) if config.ctc.weight else model


def _crowded(train: Inputs, outputs_per_frame: int) -> list[str]:
    """The clips with more units than the CTC model has outputs. A repeated unit takes two."""
    answers = (train.example(index).answer for index in range(len(train.clips)))
    return [
        clip.utterance.id
        for clip, length, answer in zip(train.clips, train.lengths, answers, strict=True)
        if len(answer) + sum(a == b for a, b in pairwise(answer)) > outputs_per_frame * (length - len(answer))
    ]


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
    train = lessons(experiment, options.train_set, alphabet, without=held_out_parts(experiment).get(name, ()))
    sets = train, lessons(experiment, options.valid_set, alphabet)
    torch.manual_seed(config.train.seed)
    model = CtcModel(config, train.shapes, alphabet, choose_device(config.run.device))
    if old:
        model.start_from(old)
    if crowded := _crowded(train, model.outputs_per_frame):
        log.warning("%s: these transcripts are too long for their audio, and teach nothing: %s", name, some(crowded))
    # Its validation loss can rise for a while before the falling rate brings it down, so all epochs are run.
    settings = TrainConfig(seed=config.train.seed, batch_size=config.ctc.batch_size, patience=config.ctc.epochs)
    _train(experiment, model, Phase(name, config.ctc.epochs, config.ctc.lr), settings, sets, model.save)


def train_bridge(experiment: Experiment) -> None:
    settings, sets = experiment.config.train, llm_lessons(experiment).sets
    model, student = _speech_llm(experiment, sets[0])
    phase = Phase("projector", settings.projector_epochs, settings.projector_lr)
    _train(experiment, student, phase, settings, sets, partial(save_bridge, model))


def train_lora(experiment: Experiment) -> None:
    settings, (sets, valid_heard, turn_cost) = experiment.config.train, llm_lessons(experiment)
    train, origin = sets[0], experiment.origin
    model, student = _speech_llm(experiment, train)
    model.add_lora()
    start = experiment.start.model_folder if experiment.start else experiment.options.pretrained_model
    if start:
        load_trained(model, start)
    elif "projector" in experiment.keys.warm_starts:
        load_trained(model, experiment.folder / "projector")

    def save(folder: Path) -> None:
        rate = generous_rate(train.targets / train.seconds)
        rate = max(rate, origin.description.max_tokens_per_second) if origin else rate
        save_model(model, rate, folder, experiment.sets.remember(experiment.folder / "data"), turn_cost)
        record_audio(folder, train.clips, start)
        trained_usage(experiment, train.clips, fit_same_voice(experiment, valid_heard)).save(folder)
        write_card(folder, experiment.folder.name, [experiment.options.train_set, experiment.options.valid_set])
        for source in experiment.tuned_sources:
            shutil.copytree(source.tuned_folder, folder / "encoders" / source.name)
        if experiment.config.ctc:
            shutil.copytree(experiment.folder / "ctc", folder / "ctc")

    _train(experiment, student, Phase("lora", settings.epochs, settings.lr), settings, sets, save)
