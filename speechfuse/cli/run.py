"""`speechfuse run`: several of the stages 2 to 6."""

import argparse

from speechfuse.cli import experiment
from speechfuse.recipe.stages import run_stages


def add_arguments(parser: argparse.ArgumentParser) -> None:
    experiment.add_arguments(parser)
    experiment.add_stages(parser)


def run(args: argparse.Namespace) -> None:
    if results := run_stages(experiment.open_experiment(args), experiment.read_stages(args)):
        print(results)
