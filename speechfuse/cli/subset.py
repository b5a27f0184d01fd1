"""`speechfuse subset`."""

import argparse
import math
from pathlib import Path

from speechfuse.cli.values import positive, positive_whole
from speechfuse.corpora.subset import subset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="DIR", type=Path, help="a data directory")
    add("out", metavar="OUT", type=Path, help="the data directory to write")
    add("--minutes", type=positive, default=math.inf, metavar="M", help="stop once there is this much audio")
    add("--utterances", type=positive_whole, metavar="N", help="take at most this many utterances")
    add("--speakers", type=positive_whole, metavar="N", help="take only this many speakers")
    add("--apart_from", action="append", default=[], type=Path, metavar="DIR", help="leave out this set's speakers")
    add("--lang", default="", help="give every utterance this language code")


def run(args: argparse.Namespace) -> None:
    print(subset(args.source, args.out, args.minutes, args.speakers, args.apart_from, args.utterances, args.lang))
