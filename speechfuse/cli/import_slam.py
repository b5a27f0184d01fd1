"""`speechfuse import-slam`."""

import argparse
from pathlib import Path

from speechfuse.cli.values import names
from speechfuse.slam.presets import PRESETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", metavar="CHECKPOINT", help="a model.pt, a folder that holds one, or a hub id")
    add("out", metavar="OUT", type=Path, help="the model folder to write")
    add("--config", required=True, metavar="C", help=f"a YAML file, or a preset: {', '.join(PRESETS)}")
    add("--set", dest="overrides", action="append", metavar="KEY=VALUE", help="override a setting; repeatable")
    add("--langs", type=names, metavar="'L…'", help="the languages that trained it (default: the preset's)")


def run(args: argparse.Namespace) -> None:
    from speechfuse.slam.convert import import_checkpoint

    print(import_checkpoint(args.checkpoint, args.out, args.config, args.overrides or (), args.langs or ()))
