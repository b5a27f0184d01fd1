"""An experiment's heavy work as jobs: what each kind asks for, and the training that several processes share."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TypeVar

from speechfuse.data.batching import deal_each
from speechfuse.errors import UserError
from speechfuse.files import refresh
from speechfuse.jobs.job import Request
from speechfuse.jobs.launch import run_jobs
from speechfuse.jobs.ranks import RANKS
from speechfuse.keys import recorded_key
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.hub import fetch_models
from speechfuse.recipe.outputs import JOB_LOCK, locked

T = TypeVar("T")


def _gpus_here(experiment: Experiment) -> int:
    """How many of this machine's GPUs the run is to use."""
    if (device := experiment.config.run.device) == "cpu":
        return 0
    import torch

    from speechfuse.device import choose_device

    wanted = (experiment.options.ngpu or 1) * (choose_device(device).name == "cuda")
    if wanted > torch.cuda.device_count():
        raise UserError(f"--ngpu is {wanted}, but torch sees {torch.cuda.device_count()}.")
    return wanted


def _run(experiment: Experiment, name: str, tasks: Sequence[Callable[[], None]], request: Request) -> None:
    if not request.local:
        fetch_models(experiment.config)  # its jobs are offline
    run_jobs(name, tasks, experiment.folder / "log", request)


def run_array(
    experiment: Experiment,
    name: str,
    command: str,
    most: int,
    work: Callable[[list[T]], None],
    groups: Sequence[Sequence[T]],
    seconds: Callable[[T], float],
) -> None:
    """Deal each group's items by their duration to at most `most` jobs. Here, a GPU takes one job."""
    request = Request(command, gpus=min(experiment.options.ngpu or 0, 1))
    if request.local and min(most, sum(map(len, groups))) > 1 and (gpus := _gpus_here(experiment)):
        most, request = min(most, gpus), Request(gpus=1)
    _run(experiment, name, [partial(work, share) for share in deal_each(groups, seconds, most)], request)


def _train(experiment: Experiment, work: Callable[[], None], output: Path, key: str) -> None:
    """A job may outlive the run that submitted it, so it holds a lock of its own, and may find its work done."""
    RANKS.join(experiment.config.run.device)
    with locked(experiment.folder, JOB_LOCK) if RANKS.main else nullcontext():
        RANKS.wait()
        if recorded_key(output) != key:
            work()


def run_training(experiment: Experiment, name: str, work: Callable[[], None], output: Path, key: str) -> None:
    """Have every process of one job call `work`, which makes `output`."""
    options = experiment.options
    request = Request(options.train_cmd, options.ngpu or 0, options.nproc or options.ngpu or 1, options.num_nodes)
    if request.local and request.processes > 1 and request.processes > (gpus := _gpus_here(experiment)) > 0:
        raise UserError(f"{request.processes} processes cannot share {gpus} GPU(s). Raise --ngpu, or set it to 0.")
    _run(experiment, f"train_{name}", [partial(_train, experiment, work, output, key)], request)
    refresh(output.parent)
