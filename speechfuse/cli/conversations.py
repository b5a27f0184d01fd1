"""`speechfuse conversations`."""

import argparse
from pathlib import Path

from speechfuse.cli.values import positive, positive_whole
from speechfuse.corpora.conversation import Limits
from speechfuse.corpora.cut import MAX_GAP, cut
from speechfuse.corpora.simulate import simulate


def _add_shared(parser: argparse.ArgumentParser, source: str, fewest: int) -> None:
    add = parser.add_argument
    add("source", metavar="DIR", type=Path, help=source)
    add("out", metavar="OUT", type=Path, help="the data directory to write")
    add("--max_seconds", type=positive, default=Limits.max_seconds, metavar="S", help="per example (%(default)g)")
    add("--min_speakers", type=positive_whole, default=fewest, metavar="N", help="per example (%(default)s)")
    add("--max_speakers", type=positive_whole, default=Limits.max_speakers, metavar="N", help="likewise (%(default)s)")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    ways = parser.add_subparsers(dest="way", required=True)
    cutting = ways.add_parser("cut", help="join the segments of recorded conversations", allow_abbrev=False)
    _add_shared(cutting, "a data directory with segments and utt2spk", fewest=1)
    add = cutting.add_argument
    add("--max_gap", type=positive, default=MAX_GAP, metavar="S", help="a longer pause ends an example (%(default)g)")

    simulating = ways.add_parser("simulate", help="join utterances of different speakers", allow_abbrev=False)
    _add_shared(simulating, "a data directory with utt2spk, and one speaker in each utterance", fewest=2)
    add = simulating.add_argument
    add("--minutes", type=positive, metavar="M", help="make this much audio; by default each utterance is used once")
    add("--seed", type=int, default=0, help="another seed gives other conversations (%(default)s)")
    add("--nj", type=positive_whole, default=1, metavar="N", help="processes that first read the audio (%(default)s)")


def run(args: argparse.Namespace) -> None:
    limits = Limits(args.max_seconds, args.min_speakers, args.max_speakers)
    if args.way == "cut":
        print(cut(args.source, args.out, limits, args.max_gap))
    else:
        print(simulate(args.source, args.out, limits, args.minutes, args.seed, args.nj))
