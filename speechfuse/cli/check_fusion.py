"""`speechfuse check-fusion`."""

import argparse

from speechfuse.cli.values import positive_whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", metavar="module:Class", help="the fusion, as in fusion.kind")
    parser.add_argument("--streams", type=positive_whole, default=2, metavar="N", help="default: 2")


def run(args: argparse.Namespace) -> None:
    from speechfuse.model.fusion.check import check_fusion

    print(check_fusion(args.kind, args.streams))
