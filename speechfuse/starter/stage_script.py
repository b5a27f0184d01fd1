"""Prints where the stage script is. A recipe asks each time it runs, so it follows its installation."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_A_WHEEL = _PACKAGE / "template/asr.sh"
_IN_A_CHECKOUT = _PACKAGE.parent / "egs/TEMPLATE/asr.sh"

if __name__ == "__main__":
    print(_IN_A_WHEEL if _IN_A_WHEEL.is_file() else _IN_A_CHECKOUT)
