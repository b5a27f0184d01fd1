"""CTC's beam search and prefix scores, against sums over every path."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.special import softmax

from speechfuse.decoding.ctc_prefix import CtcPrefixScorer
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


def test_prefix_scores_sum_over_all_that_begin_so(case):
    chances, totals = case
    scorer, additions = CtcPrefixScorer(np.log(chances)), [(), (1,), (2, 2), (1, 1, 1)]
    found = scorer.extend(scorer.extend(scorer.start(), [0, 0], [(2,), (1,)]), [1] * 4, additions)
    prefixes = [(1, *added) for added in additions]
    assert np.exp(found.whole) == pytest.approx([totals[prefix] for prefix in prefixes])
    begin = [sum(chance for units, chance in totals.items() if units[: len(prefix)] == prefix) for prefix in prefixes]
    assert np.exp(found.begins) == pytest.approx(begin)
