"""A CTC model's probability that a transcript begins with given units, as in hybrid CTC/attention decoding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Prefixes(NamedTuple):
    """Log-probabilities for N sequences of units."""

    blank: Floats  # [N, T + 1]: that the first t outputs spell the sequence and end in a blank
    spoken: Floats  # [N, T + 1]: that they spell it and end in its last unit
    last: NDArray[np.int64]  # [N]
    begins: Floats  # [N]: that the transcript begins with it

    def take(self, rows: Sequence[int]) -> "Prefixes":
        return Prefixes(self.blank[rows], self.spoken[rows], self.last[rows], self.begins[rows])

    @property
    def whole(self) -> Floats:
        """That the transcript is the sequence, and no more."""
        return np.logaddexp(self.blank[:, -1], self.spoken[:, -1])


class CtcPrefixScorer:
    """For one utterance's log-probabilities [T, units]."""

    def __init__(self, scores: NDArray[np.floating]) -> None:
        self._scores = scores.T.astype(np.float64)
        self._sums = np.pad(self._scores.cumsum(axis=1), ((0, 0), (1, 0)))

    def start(self) -> Prefixes:
        blank = self._sums[:1]
        return Prefixes(blank, np.full_like(blank, -np.inf), np.zeros(1, np.int64), np.zeros(1))

    def _stay(self, entering: Floats, sums: Floats) -> Floats:
        """x[t] = (x[t - 1] + entering[t - 1]) · p[t], in logarithms and without a loop over t."""
        staying = sums[..., 1:] + np.logaddexp.accumulate((entering - sums)[:, :-1], axis=1)
        return np.pad(staying, ((0, 0), (1, 0)), constant_values=-np.inf)

    def extend(self, prefixes: Prefixes, parents: Sequence[int], additions: Sequence[Sequence[int]]) -> Prefixes:
        """Row i of the result is row `parents[i]` followed by the units `additions[i]`."""
        blank, spoken, last, begins = extended = prefixes.take(parents)
        for depth in range(max(map(len, additions))):
            rows = [row for row, units in enumerate(additions) if len(units) > depth]
            units = np.array([additions[row][depth] for row in rows])
            entering = np.where((units == last[rows])[:, None], blank[rows], np.logaddexp(blank[rows], spoken[rows]))
            begins[rows] = np.logaddexp.reduce(entering[:, :-1] + self._scores[units], axis=1)
            spoken[rows] = self._stay(entering, self._sums[units])
            blank[rows] = self._stay(spoken[rows], self._sums[0])
            last[rows] = units
        return extended
