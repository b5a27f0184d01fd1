"""`speechfuse merge`."""

import argparse
from pathlib import Path

from speechfuse.corpora.merge import merge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", metavar="DIR", nargs="+", type=Path, help="the data directories to join")
    add("out", metavar="OUT", type=Path, help="the data directory to write")
    add("--same_speakers", action="store_true", help="a speaker's name means one person in every directory")


def run(args: argparse.Namespace) -> None:
    print(merge(args.sources, args.out, args.same_speakers))
