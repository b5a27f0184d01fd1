"""`speechfuse train-speaker-encoder`."""

import argparse
from pathlib import Path

from speechfuse.cli.values import positive_whole
from speechfuse.recipe.speaker_encoder import Plan, train_speaker_encoder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, default = parser.add_argument, "default: %(default)s"
    add("source", metavar="DATADIR", type=Path, help="a data directory with utt2spk, and one speaker per utterance")
    add("out", metavar="OUT", type=Path, help="the folder to write, for an encoder of `kind: ecapa`")
    add("--epochs", type=positive_whole, default=Plan.epochs, metavar="N", help=default)
    add("--width", type=positive_whole, default=Plan.width, metavar="N", help=f"of the layers and frames; {default}")
    add("--seed", type=int, default=Plan.seed, metavar="N", help=default)
    add("--device", choices=["auto", "cpu", "cuda"], default="auto", help=default)
    add("--dumpdir", type=Path, metavar="DIR", help="remember the audio's lengths and digests here, as the stages do")
    add("--nj", type=positive_whole, default=1, metavar="N", help="processes that check the audio")


def run(args: argparse.Namespace) -> None:
    plan = Plan(args.epochs, args.width, args.seed)
    train_speaker_encoder(args.source, args.out, plan, args.device, args.dumpdir, args.nj)
