"""`speechfuse new-recipe`."""

import argparse
import shlex
from dataclasses import fields
from pathlib import Path
from typing import Any

from speechfuse.cli.values import column
from speechfuse.starter.layout import DESCRIPTIONS
from speechfuse.starter.recipe import Request, new_recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument

    def repeatable(option: str, dest: str, metavar: str, help: str, **more: Any) -> None:
        add(option, dest=dest, action="append", default=[], metavar=metavar, help=f"{help}; repeatable", **more)

    add("folder", metavar="DIR", type=Path, help="the recipe's folder, which must be new or empty")
    add("--data", type=Path, required=True, metavar="PATH", help=", ".join(DESCRIPTIONS.values()))
    add("--lang", required=True, metavar="L", help="an ISO 639 code, such as mt, yor or sv-SE")
    add("--init", type=Path, metavar="MODEL", help="start from this model folder")
    add("--replay_sets", type=shlex.split, default=(), metavar="'DIR…'", help="with --init: data of its old languages")
    add("--kind", choices=DESCRIPTIONS, help="what PATH holds (default: recognised from its files)")
    repeatable("--tier", "tiers", "T", "ELAN, TextGrid: a tier with transcripts")
    repeatable(
        "--column", "columns", "ROLE=NAME", "a table: the column for audio, text, speaker and so on", type=column
    )
    repeatable("--set", "overrides", "KEY=VALUE", "override a setting")


def run(args: argparse.Namespace) -> None:
    given = {field.name: getattr(args, field.name) for field in fields(Request)}
    given["columns"] = dict(args.columns)
    print(new_recipe(Request(**given)))
