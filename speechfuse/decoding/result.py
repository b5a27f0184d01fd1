"""What decoding made of one utterance."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechfuse.decoding.combination import Candidates, Combination
from speechfuse.decoding.timing import Letters


class Transcript(NamedTuple):
    text: str
    guard: str = ""  # the guard that acted on the LLM, if one did
    shares: NDArray[np.float16] | None = None  # [T, streams], where the fusion is a gate
    parts: Mapping[str, str] = {}  # the own text of `llm` and of `ctc`
    candidates: Candidates | None = None
    letters: Letters | None = None  # what the CTC model heard, and when

    def with_ctc(self, spelled: str, letters: Letters | None) -> "Transcript":
        """Add the CTC model's text, and use it where the LLM would not stop or had no room."""
        text = spelled if self.guard in ("loop", "length", "too_long") else self.text
        return self._replace(text=text, parts={**self.parts, "ctc": spelled}, letters=letters)

    def chosen(self, combination: Combination | None) -> str:
        return combination.choose(self.candidates) if combination and self.candidates else self.text
