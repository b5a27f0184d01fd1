"""`speechfuse screen`."""

import argparse
import re

from speechfuse.cli import experiment
from speechfuse.cli.values import names
from speechfuse.recipe.screen import screen


def _layers(text: str) -> dict[str, list[int]]:
    layers: dict[str, list[int]] = {}
    for entry in text.split():
        if not (found := re.fullmatch(r"([\w-]+)=([0-9]+(?:,[0-9]+)*)", entry)):
            raise argparse.ArgumentTypeError(f"expected ENCODER=N,N…, such as whisper=4,6, not {entry!r}")
        layers.setdefault(found[1], []).extend(map(int, found[2].split(",")))
    return layers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    experiment.add_arguments(parser)
    parser.add_argument("--layers", type=_layers, default={}, metavar="'ENCODER=N,N…'", help="default: the config's")
    parser.add_argument("--fusions", type=names, default=[], metavar="'KIND…'", help="default: the config's")


def run(args: argparse.Namespace) -> None:
    print(screen(experiment.read_options(args), args.layers, args.fusions), end="")
