"""CTC's beam search, against sums over every path."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.special import softmax

from speechfuse.decoding.ctc_search import likeliest_spellings


@pytest.fixture(params=range(4))
def case(request):
    """Probabilities [5, 3], and each sequence's."""
    chances, totals = softmax(np.random.default_rng(request.param).normal(size=(5, 3)), axis=1), Counter()
    for path in itertools.product(range(3), repeat=5):
        totals[tuple(unit for unit, _ in itertools.groupby(path) if unit)] += chances[range(5), path].prod()
    return chances, totals


def test_a_wide_beam_ranks_every_sequence(case):
    chances, totals = case
    assert likeliest_spellings(chances, 100) == [units for units, _ in totals.most_common()]


def test_a_long_utterance_does_not_underflow():
    assert likeliest_spellings(np.tile([[0.2, 0.5, 0.3], [0.9, 0.05, 0.05]], (1500, 1)), 2)[0].count(1) > 1000
