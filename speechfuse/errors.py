"""The one exception for mistakes that a user can put right."""

from collections.abc import Collection
from itertools import islice


class UserError(Exception):
    """Printed without a traceback. The message gives the file, the line where there is one, and the remedy."""


def some(names: Collection[str], most: int = 5) -> str:
    """List the first few names for a message: `a, b and 7 more`."""
    shown = ", ".join(islice(names, most))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def explain(error: Exception) -> str:
    """The message for a fault that a user can put right. Empty for any other, which deserves its traceback."""
    if type(error).__name__ == "OutOfMemoryError":  # torch's
        return (
            "the GPU has too little memory, even for one utterance at a time. Try --set run.gradient_checkpointing=true"
            " or --set llm.four_bit=true, cut long recordings into segments, or use a larger GPU."
        )
    return str(error) if isinstance(error, UserError | OSError) else ""
