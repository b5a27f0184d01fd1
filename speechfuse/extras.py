"""Libraries that only some features need."""

from importlib import import_module
from typing import Any

from speechfuse.errors import UserError


def import_extra(module: str, extra: str, feature: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise UserError(
            f"{feature} needs {module.partition('.')[0]} ({error}). Install it with: pip install 'speechfuse[{extra}]'"
        ) from None
