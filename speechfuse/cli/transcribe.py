"""`speechfuse transcribe`."""

import argparse
from functools import partial
from pathlib import Path

import speechfuse
from speechfuse.cli.values import boolean, placed, positive
from speechfuse.transcription.output import SUFFIXES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, tasks = parser.add_argument, ("transcription", "translation", "topic")
    add("model", metavar="MODEL", help="a model folder, or a hub id")
    add("audio", metavar="AUDIO", nargs="+", type=Path, help="files, or folders of them")
    add("--format", type=str.lower, choices=SUFFIXES, default="text", help="default: a `name words…` line per file")
    add("--output_dir", type=Path, metavar="DIR", help="write a file per recording (default: standard output)")
    add("--task", choices=tasks, default=tasks[0], help="default: transcription")
    add("--lang", help="the recordings' language (default: the model's)")
    add("--max_seconds", type=positive, metavar="S", help="cut into pieces of at most this (default: as in training)")
    add("--vad", type=boolean, default=True, metavar="true|false", help="false decodes all that is not silent")
    add("--ngpu", type=int, choices=(0, 1), help="default: a GPU if there is one")
    add("--frozen", type=placed, action="append", metavar="NAME=DIR", help="where `llm` or an encoder is; repeatable")
    add("--trust_code", type=boolean, default=False, metavar="true|false", help="let the model name a custom class")


def run(args: argparse.Namespace) -> int:
    from speechfuse.transcription.files import transcribe_files

    device = {None: "auto", 0: "cpu", 1: "cuda"}[args.ngpu]
    load = partial(
        speechfuse.load, args.model, device=device, trust_code=args.trust_code, frozen=dict(args.frozen or ())
    )
    options = {name: getattr(args, name) for name in ("task", "lang", "max_seconds", "vad")}
    return int(bool(transcribe_files(load, args.audio, args.format, args.output_dir, **options)))
