"""`speechfuse train`: stages 3 and 4."""

import argparse

from speechfuse.cli import experiment
from speechfuse.recipe.train import train_model, warm_up


def add_arguments(parser: argparse.ArgumentParser) -> None:
    experiment.add_arguments(parser)
    parser.add_argument("--stage", type=int, choices=(3, 4), help="run only this stage (default: both)")


def run(args: argparse.Namespace) -> None:
    opened = experiment.open_experiment(args)
    if args.stage != 4:
        warm_up(opened)
    if args.stage != 3:
        train_model(opened)
