"""Stages 2 to 6 in order, in one process, which imports its libraries once."""

import logging
from collections.abc import Callable

from speechfuse.memory import release_models
from speechfuse.recipe.decode import decode
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.extract import extract
from speechfuse.recipe.report import report
from speechfuse.recipe.train import train_model, warm_up

log = logging.getLogger(__name__)
STAGES: dict[int, tuple[str, Callable[[Experiment], str | None]]] = {
    2: ("encode", extract),
    3: ("warm up the fusion", warm_up),
    4: ("train with LoRA", train_model),
    5: ("decode", decode),
    6: ("score", report),
}


def run_stages(experiment: Experiment, stages: range) -> str:
    """Return the results, if stage 6 is among the stages."""
    results = None
    for number in stages:
        title, work = STAGES[number]
        log.info("Stage %d: %s", number, title)
        results = work(experiment)
        release_models()
    return results or ""
