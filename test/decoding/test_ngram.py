import math

import pytest

from speechfuse.decoding.ngram import Ngram, _count, _KneserNey, count_ngrams

TEXTS = ["the cat sat", "the cat ran", "a hat sat", "that cat sat", ""]


@pytest.mark.parametrize("context", [("\n", "\n"), ("c", "a"), ("x", "a"), ("x", "y")])
def test_the_chances_after_any_context_add_up_to_one(context):
    items = {*"".join(TEXTS), "\n", "z"}
    model = _KneserNey(_count(TEXTS, 3), 3, lambda _: -math.log(len(items)))
    assert sum(math.exp(model.next(context, item)) for item in items) == pytest.approx(1)


def test_known_order_beats_known_words_which_beat_likely_and_unlikely_spellings():
    scores = list(
        map(
            Ngram(count_ngrams(TEXTS, 3), 3).score,
            ["the cat sat", "the sat cat", "the sat rat", "the sat ζqx", "ζ" * 3000],
        )
    )
    assert scores == sorted(scores, reverse=True) and math.isfinite(scores[-1])
