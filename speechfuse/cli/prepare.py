"""`speechfuse prepare`."""

import argparse
from pathlib import Path

from speechfuse.cli.values import column
from speechfuse.corpora import CORPORA
from speechfuse.corpora.prepare import prepare
from speechfuse.corpora.source import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", metavar="KIND", help=f"{', '.join(CORPORA)}, or your own importer as module:function")
    parser.add_argument("source", metavar="SOURCE", type=Path, help="the corpus's folder, or the file to import")
    parser.add_argument("out", metavar="OUT", type=Path, help="each set is written to OUT/<set>/")
    parser.add_argument("--lang", default="", help="the language code; of a corpus with several, the one to import")
    parser.add_argument("--max_seconds", type=float, metavar="S", help="drop longer utterances, from every set")
    parser.add_argument("--as_set", default="", metavar="NAME", help="put every row in one set of this name")
    parser.add_argument("--tier", action="append", default=[], help="elan, textgrid: a tier to read; repeatable")
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        type=column,
        metavar="ROLE=NAME",
        help="table: the column to use for audio, text, speaker and so on; repeatable",
    )


def run(args: argparse.Namespace) -> None:
    path = args.source.resolve() if args.source.is_dir() else args.source.parent.resolve() / args.source.name
    source = Source(path, args.out.resolve() / "extracted_audio", args.lang, args.tier, dict(args.column))
    print(prepare(args.kind, source, args.out, args.max_seconds, args.as_set))
