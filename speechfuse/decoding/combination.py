"""Choosing among the transcripts of several recognisers, by scores whose weights are fitted on validation data."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechfuse.scoring.alignment import count_edits
from speechfuse.scoring.corpus import WORD

_FLOOR = 40.0  # no score counts for less than this far below the best candidate's, so none has a veto
_REACH = 3.0  # and length counts only this far, or a runaway text would gain more by it than the floors let it lose
_UNLISTED = 3.0  # a text that a first pass did not list gets this much less than the last that it did
_SHRINKAGE = 0.1  # in error-rate points per squared weight, so that a small validation set gives modest weights
_SOFTENING = 0.5  # fitted weights are too sure of the best text for the others to have a say in a consensus


class Candidates(NamedTuple):
    """One utterance's texts, what each part makes of them, and which text is each part's own."""

    texts: Sequence[str]
    scores: Mapping[str, Sequence[float]]  # by name: a log-probability per text
    own: Mapping[str, str]

    def features(self) -> NDArray[np.float64]:
        """[texts, scores + 1]: the scores, and the length beyond the median, in words of five characters."""
        scores = np.maximum(np.array(list(self.scores.values())), np.finfo(np.float32).min)
        relative = np.maximum(scores - scores.max(axis=1, keepdims=True), -_FLOOR)
        lengths = np.array([len(text) / 5 for text in self.texts])
        return np.column_stack([*relative, (lengths - np.median(lengths)).clip(-_REACH, _REACH)])

    def best(self, weights: Sequence[float], consensus: bool) -> int:
        """The text with the highest weighted score or, by consensus, the fewest expected word errors."""
        scores = self.features() @ np.asarray(weights)
        if not consensus:
            return int(scores.argmax())
        words = list(map(WORD.findall, self.texts))
        edits = count_edits([each for each in words for _ in words], words * len(words))[:, 1:].sum(axis=1)
        return int((np.exp(_SOFTENING * (scores - scores.max())) @ edits.reshape(len(words), -1)).argmin())


def listed_scores(texts: Sequence[str], listed: Mapping[str, float]) -> list[float]:
    """A first pass's scores for any texts. One that lists a single text thereby casts a vote for it."""
    return [listed.get(text, min(listed.values()) - _UNLISTED) for text in texts]


class Combination(NamedTuple):
    weights: dict[str, float]  # by score, then `length`
    follow: str  # if not empty, no weighting beat this part on the validation set, and its text is taken
    valid_errors: dict[str, float]  # the error rate there of each part, and of the weighting
    consensus: bool = False

    def fits(self, candidates: Candidates) -> bool:
        return self.follow in candidates.own if self.follow else [*self.weights] == [*candidates.scores, "length"]

    def choose(self, candidates: Candidates) -> str:
        if self.follow:
            return candidates.own[self.follow]
        return candidates.texts[candidates.best(list(self.weights.values()), self.consensus)]


def fit(utterances: Sequence[Candidates], errors: Sequence[Sequence[float]], consensus: bool = False) -> Combination:
    """`errors` says how many points each text would add to the error rate.

    The weights minimise the expected errors under a softmax, which generalises better than minimising the errors.
    """
    from scipy.optimize import minimize
    from scipy.special import softmax

    names, parts = list(utterances[0].scores), utterances[0].own
    tables = [(candidates.features(), np.array(cost)) for candidates, cost in zip(utterances, errors, strict=True)]

    def risk(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        value, gradient = _SHRINKAGE * float(weights @ weights), 2 * _SHRINKAGE * weights
        for features, cost in tables:
            chances = softmax(features @ weights)
            value += (expected := chances @ cost)
            gradient += (chances * (cost - expected)) @ features
        return value, gradient

    bounds = [*[(0, None)] * len(names), (None, None)]
    weights = minimize(risk, [*[0.2] * len(names), 0], jac=True, bounds=bounds).x.round(4)
    pairs = list(zip(utterances, errors, strict=True))
    totals = {part: float(sum(cost[each.texts.index(each.own[part])] for each, cost in pairs)) for part in parts}
    totals["weighted"] = float(sum(cost[each.best(weights, consensus)] for each, cost in pairs))
    best = min(totals, key=lambda name: totals[name])
    named = dict(zip([*names, "length"], weights.tolist(), strict=True))
    return Combination(named, "" if best == "weighted" else best, totals, consensus)
