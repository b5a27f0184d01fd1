"""Stages 3 and 4: which trainings they hold, and whether each still has to run."""

import logging
import shutil
from functools import partial
from pathlib import Path

from speechfuse.config import ModelConfig
from speechfuse.errors import UserError
from speechfuse.files import atomic, write_json
from speechfuse.keys import record_key, recorded_key
from speechfuse.model.description import FORMAT
from speechfuse.recipe.experiment import SCREEN, Experiment
from speechfuse.recipe.extract import require_features
from speechfuse.recipe.fit import check_fit
from speechfuse.recipe.launching import run_training
from speechfuse.recipe.outputs import reuse

log = logging.getLogger(__name__)


def _require_data(experiment: Experiment) -> None:
    require_features(experiment, experiment.fitted_sets)
    experiment.refuse_leaks()


def _phase(experiment: Experiment, name: str) -> None:
    from speechfuse.recipe import phases

    if name == "lora":
        phases.train_lora(experiment)
    elif name == "projector":
        phases.train_bridge(experiment)
    else:
        phases.train_ctc(experiment, name)


def warm_up(experiment: Experiment, expdir: Path | None = None) -> None:
    """Stage 3: the CTC models, then the fusion and projector.

    Experiments in `expdir`, by default this one's, share the results if they differ only later. So does its screen.
    """
    expdir = expdir or experiment.options.expdir
    if not experiment.keys.warm_starts:
        log.info("this config has no CTC model and no projector epochs: nothing to do")
    if any(recorded_key(experiment.folder / name) != key for name, key in experiment.keys.warm_starts.items()):
        _require_data(experiment)
    for name, key in experiment.keys.warm_starts.items():
        with experiment.claim():
            if not reuse(
                experiment.folder / name, key, [*expdir.glob(f"*/{name}"), *expdir.glob(f"{SCREEN}/*/{name}")]
            ):
                run_training(experiment, name, partial(_phase, experiment, name), experiment.folder / name, key)


def _copy_model(experiment: Experiment) -> None:
    """The pretrained model as it is, with the frozen models and the prompt that the experiment gives it."""
    origin = experiment.origin
    assert origin
    check_fit(experiment)
    settings = ModelConfig.model_validate(experiment.config.model_dump(include=set(ModelConfig.model_fields)))
    with experiment.claim(), atomic(experiment.model_folder) as scratch:
        shutil.copytree(origin.folder, scratch, copy_function=shutil.copyfile)
        description = origin.description.model_copy(update={"format": FORMAT, "model": settings})
        write_json(scratch / "config.json", description.model_dump())
        write_json(scratch / "history.json", [])
        record_key(scratch, experiment.keys.model)


def train_model(experiment: Experiment) -> None:
    """Stage 4."""
    if experiment.before:
        train_model(experiment.before)
    if recorded_key(experiment.model_folder) == experiment.keys.model:
        log.info("%s is up to date", experiment.model_folder)
        return
    if experiment.model_folder.exists():
        raise UserError(f"{experiment.model_folder} holds another model. Move it, or choose another --asr_tag.")
    if not experiment.trains:
        _copy_model(experiment)
        return
    _require_data(experiment)
    for name, key in experiment.keys.warm_starts.items():
        experiment.require(experiment.folder / name, key, stage=3)
    if start := experiment.start:
        start.require(start.model_folder, start.keys.model, stage=4)
    with experiment.claim():
        work = partial(_phase, experiment, "lora")
        run_training(experiment, "lora", work, experiment.model_folder, experiment.keys.model)
