import math

import numpy as np
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st

from speechfuse.decoding.combination import Candidates, fit, listed_scores
from speechfuse.decoding.rescoring import score_answers
from speechfuse.decoding.scorer import llm_scorer


def utterances(seed, count, noise):
    """Six texts each, and parts that see a text's errors through their own noise."""
    random, made, errors = np.random.default_rng(seed), [], []
    for _ in range(count):
        errors.append(random.integers(0, 5, 6) * 10 / count)
        scores = {part: -errors[-1] * count / 10 + random.normal(0, spread, 6) for part, spread in noise.items()}
        made.append(Candidates("abcdef", scores, {part: "abcdef"[row.argmax()] for part, row in scores.items()}))
    return made, errors


def total(choose, made, errors):
    return sum(cost[each.texts.index(choose(each))] for each, cost in zip(made, errors, strict=True))


def test_two_noisy_parts_together_beat_each_on_new_data_and_a_useless_one_gets_no_say():
    noise = {"one": 2, "two": 2, "useless": 15}
    combination, new = fit(*utterances(0, 300, noise)), utterances(1, 600, noise)
    alone = [total(lambda each, part=part: each.own[part], *new) for part in noise]
    assert total(combination.choose, *new) < 0.85 * min(alone)
    assert combination.weights["useless"] < 0.1 * combination.weights["one"]


@given(st.integers(0, 99), st.integers(1, 12), st.floats(0, 5))
def test_on_the_validation_set_no_part_is_better_than_the_combination(seed, count, spread):
    made, errors = utterances(seed, count, {"one": spread, "two": 3})
    for each, cost in zip(made, errors, strict=True):
        if seed % 2:  # a part's own text need not be the one that it scores highest
            each.own["two"] = each.texts[cost.argmin()]
    combined = total(fit(made, errors).choose, made, errors)
    assert all(combined <= total(lambda each, p=part: each.own[p], made, errors) + 1e-9 for part in ("one", "two"))


def test_impossible_texts_keep_the_features_finite():
    candidates = Candidates("ab", {"some": [-math.inf, -1], "all": [-math.inf] * 2}, {})
    assert candidates.features()[:, :2].tolist() == [[-40, 0], [0, 0]]


def test_an_unlisted_text_ranks_below_the_listed_ones():
    first, unlisted, second = listed_scores("axb", {"a": -1, "b": -4})
    assert first > second > unlisted


@torch.no_grad()
def test_rescoring_gives_each_answers_training_loss(models):
    model = tiny.speech_llm(tiny.config_for(models / "llm"))
    examples = [example._replace(answer=()) for example in tiny.random_examples(3)]
    answers = [[[5, 6, 1], [5, 7, 8, 9, 1], [5, 6, 1], [1]], [[1]], [[5, 6, 7, 1], [5, 6, 1], [5, 6]]]
    found = score_answers(llm_scorer(model.llm, model.embed(examples)), answers)
    for example, own, scores in zip(examples, answers, found, strict=True):
        assert scores == pytest.approx([-model([example._replace(answer=a)]).item() for a in own], abs=1e-3)


def test_consensus_takes_the_text_that_the_likely_ones_agree_with():
    texts = ["x y z", "a b c", "a b d", "a e c"]
    candidates = Candidates(texts, {"llm": [0, -0.5, -0.6, -0.6]}, {})
    assert [texts[candidates.best([1, 0], consensus)] for consensus in (False, True)] == ["x y z", "a b c"]


def test_a_runaway_text_cannot_win_by_its_length():
    texts = ["ik kom", "ik kom er", "ik " + "niet " * 80]
    candidates = Candidates(texts, {"whisper": [-1, -2, -5], "ctc": [-9, -12, -900]}, {})
    assert candidates.best([2.4, 0.2, 0.9], consensus=False) == 0
