"""A word n-gram model of the training transcripts. A word that they lack is judged by its spelling."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from speechfuse.scoring.corpus import WORD

_EDGE = "\n"  # stands before a sequence, and ends it
_DISCOUNT = 0.75
_LETTER_ORDER = 4


class _KneserNey:
    """Interpolated Kneser-Ney smoothing over sequences of items. `base` gives any item's log-probability."""

    def __init__(self, sequences: Iterable[Sequence[str]], order: int, base: Callable[[str], float]) -> None:
        self.order, self.base = order, base
        self.after: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for sequence in sequences:
            for context, item in self._steps(sequence):
                # A shorter context counts an item once per longer context that it followed.
                for start in range(order):
                    counts = self.after[context[start:]]
                    counts[item] += 1
                    if counts[item] > 1:
                        break
        self.totals = {context: counts.total() for context, counts in self.after.items()}

    def _steps(self, sequence: Sequence[str]) -> list[tuple[tuple[str, ...], str]]:
        padded = (*[_EDGE] * (self.order - 1), *sequence, _EDGE)
        return [(padded[at : at + self.order - 1], item) for at, item in enumerate(padded[self.order - 1 :])]

    def next(self, context: tuple[str, ...], item: str) -> float:
        shorter = self.next(context[1:], item) if context else self.base(item)
        if not (counts := self.after.get(context)):
            return shorter
        spare = math.log(_DISCOUNT * len(counts)) + shorter
        mass = np.logaddexp(math.log(counts[item] - _DISCOUNT), spare) if item in counts else spare
        return float(mass) - math.log(self.totals[context])

    def score(self, sequence: Sequence[str]) -> float:
        return sum(self.next(context, item) for context, item in self._steps(sequence))


class Ngram:
    def __init__(self, texts: Iterable[str], order: int) -> None:
        sentences = [WORD.findall(text) for text in texts]
        words = sorted({word for sentence in sentences for word in sentence})
        uniform = -math.log(len(set("".join(words))) + 2)  # the end, and any other letter, are two more
        letters = _KneserNey(words, _LETTER_ORDER, lambda _: uniform)
        self._words = _KneserNey(sentences, order, lambda word: letters.score(word.strip()))

    def score(self, text: str) -> float:
        """The log-probability of a whole transcript."""
        return self._words.score(WORD.findall(text))
