"""The types of options' values."""

import argparse
import shlex


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def job_command(text: str) -> str:
    words = shlex.split(text)
    if words != ["local"] and not (words and words[0].endswith("sbatch")):
        raise argparse.ArgumentTypeError(f"expected local, or sbatch with its options, not {text!r}")
    return shlex.join(words)


def positive_whole(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {text!r}")
    return int(text)


def positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"expected a number above 0, not {text!r}")
    return float(text)


def names(text: str) -> list[str]:
    if not text.split():
        raise argparse.ArgumentTypeError("expected at least one name")
    return list(dict.fromkeys(text.split()))


def column(argument: str) -> tuple[str, str]:
    role, equals, name = argument.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("expected ROLE=NAME, such as text=Orthography")
    return role, name


def placed(argument: str) -> tuple[str, str]:
    name, _, folder = argument.partition("=")
    if not folder:
        raise argparse.ArgumentTypeError("expected NAME=DIR, such as llm=/models/llama")
    return name, folder


def boolean(text: str) -> bool:
    if text not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"expected true or false, not {text!r}")
    return text == "true"
