"""Tables of text as LaTeX that needs no package."""

import re
from collections.abc import Sequence

from speechfuse.scoring.tables import Table

_NAMED = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless", ">": "textgreater"}
_NAMED |= {"|": "textbar", "±": "textpm"}


def _escape(text: str) -> str:
    """Braces around the text keep a leading `[` or `*` from joining the command before it."""
    plain = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
    escaped = re.sub(r"[\\~^<>|±&%$#_{}]", lambda m: f"\\{_NAMED[m[0]]}{{}}" if m[0] in _NAMED else f"\\{m[0]}", plain)
    return f"{{{escaped}}}" if escaped.startswith(("[", "*")) else escaped


def latex(title: str, tables: Sequence[Table], notes: Sequence[str]) -> str:
    """A `table` environment for each, with the notes in its caption."""
    lines = []
    for table in tables:
        header, *body = (" & ".join(map(_escape, cells)) + r" \\" for cells in (table.header, *table.cells))
        columns = "".join("l" if name in table.words else "r" for name in table.header)
        caption = _escape(" ".join([f"{title}, {table.title}.", *table.notes, *notes]))
        lines += [r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *body, r"\hline"]
        lines += [r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)
