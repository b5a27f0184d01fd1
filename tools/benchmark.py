#!/usr/bin/env python3
"""Times speechfuse beside a baseline, in one run on the same models and audio. docs/performance.md has the method."""

import argparse
import json
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

BENCHMARKS = {
    "train": "an epoch of training, against SLAM-LLM's procedure",
    "scale": "the first step on five million utterances",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=BENCHMARKS, help="; ".join(map(": ".join, BENCHMARKS.items())))
    parser.add_argument("--data", type=Path, help="real speech: a data directory, or a folder of LibriSpeech")
    parser.add_argument("--utterances", type=int, default=64, help="how many to make, or to draw from --data")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--encoder", default="openai/whisper-base")
    parser.add_argument("--llm", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args()
    if args.utterances < 1:
        parser.error("--utterances must be at least 1")

    from speechfuse.errors import UserError

    try:
        with tempfile.TemporaryDirectory() as scratch:
            figures = import_module(f"benchmarks.{args.name}").run(args, Path(scratch))
    except UserError as error:
        sys.exit(f"benchmark.py: {error}")
    print(json.dumps(figures) if args.json else "\n".join(f"{name}: {value}" for name, value in figures.items()))


if __name__ == "__main__":
    # Run as a program from a checkout, this file gets the system's Python. The checkout's own has the libraries.
    python = Path(__file__).resolve().parents[1] / ".venv/bin/python"
    if python.exists() and sys.prefix == sys.base_prefix:
        os.execv(python, [str(python), *sys.argv])
    main()
