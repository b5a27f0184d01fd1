"""A word n-gram model of the training transcripts. A word that they lack is judged by its spelling."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from speechfuse.scoring.corpus import WORD

_EDGE = "\n"  # stands before a sequence, and ends it
_DISCOUNT = 0.75
_LETTER_ORDER = 4


def _steps(sequence: Sequence[str], order: int) -> list[tuple[str, ...]]:
    padded = (*[_EDGE] * (order - 1), *sequence, _EDGE)
    return [padded[at : at + order] for at in range(len(sequence) + 1)]


def _count(sequences: Iterable[Sequence[str]], order: int) -> Counter[tuple[str, ...]]:
    return Counter(step for sequence in sequences for step in _steps(sequence, order))


class _KneserNey:
    """Interpolated Kneser-Ney smoothing of counted n-grams of items. `base` gives any item's log-probability."""

    def __init__(self, counts: Mapping[tuple[str, ...], int], order: int, base: Callable[[str], float]) -> None:
        self.order, self.base = order, base
        self.after: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for step, count in counts.items():
            # A shorter context counts an item once per longer context that it followed.
            for start in range(order):
                self.after[step[start:-1]][step[-1]] += 1 if start else count
                if start and self.after[step[start:-1]][step[-1]] > 1:
                    break
        self.totals = {context: counts.total() for context, counts in self.after.items()}

    def next(self, context: tuple[str, ...], item: str) -> float:
        shorter = self.next(context[1:], item) if context else self.base(item)
        if not (counts := self.after.get(context)):
            return shorter
        spare = math.log(_DISCOUNT * len(counts)) + shorter
        mass = np.logaddexp(math.log(counts[item] - _DISCOUNT), spare) if item in counts else spare
        return float(mass) - math.log(self.totals[context])

    def score(self, sequence: Sequence[str]) -> float:
        return sum(self.next(step[:-1], step[-1]) for step in _steps(sequence, self.order))


def count_ngrams(texts: Iterable[str], order: int) -> dict[str, int]:
    """By the words, parted by spaces. They are sorted, so that the texts cannot be read from their order."""
    return {" ".join(step): count for step, count in sorted(_count(map(WORD.findall, texts), order).items())}


class Ngram:
    def __init__(self, ngrams: Mapping[str, int], order: int) -> None:
        counts = {tuple(step.split(" ")): count for step, count in ngrams.items()}
        words = sorted({step[-1] for step in counts} - {_EDGE})
        uniform = -math.log(len(set("".join(words))) + 2)  # the end, and any other letter, are two more
        letters = _KneserNey(_count(words, _LETTER_ORDER), _LETTER_ORDER, lambda _: uniform)
        self._words = _KneserNey(counts, order, lambda word: letters.score(word.strip()))

    def score(self, text: str) -> float:
        """The log-probability of a whole transcript."""
        return self._words.score(WORD.findall(text))
