import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from speechfuse.config import TrainConfig
from speechfuse.data import batching
from speechfuse.data.batching import split_by_length, split_in_order

lengths = st.lists(st.integers(1, 300), max_size=200)


def plan_epoch(*given):
    return [step.tolist() for step in batching.plan_epoch(*given)]


@given(lengths, st.integers(1, 1000), st.floats(0, 1))
def test_batches_hold_everything_once_within_the_budget(lengths, budget, shortest):
    batches = split_by_length(lengths, budget, shortest)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for sizes in ([lengths[index] for index in batch] for batch in batches):
        assert len(sizes) == 1 or len(sizes) * max(sizes) <= budget
        assert min(sizes) >= shortest * max(sizes)


@given(lengths.filter(bool), st.integers(1, 1000))
def test_after_a_restart_the_remaining_runs_are_the_same(sizes, budget):
    first, *rest = split_in_order(sizes, budget)
    left = sizes[first.stop :]
    assert [left[span] for span in split_in_order(left, budget)] == [sizes[span] for span in rest]


@given(lengths.filter(bool), st.integers(1, 600), st.sampled_from(["utterances", "tokens"]), st.integers(0, 5))
def test_an_epoch_uses_each_example_once_and_is_reproducible(lengths, size, unit, epoch):
    settings = TrainConfig(batch_size=size, batch_unit=unit)
    steps = plan_epoch(lengths, settings, epoch)
    assert steps == plan_epoch(lengths, settings, epoch)
    assert sorted(index for step in steps for index in step) == list(range(len(lengths)))
    if unit == "utterances":
        assert sum(len(step) != size for step in steps) <= 1
    else:
        assert all(len(step) == 1 or sum(lengths[index] for index in step) <= size for step in steps)


def test_steps_change_with_epoch_and_seed_and_waste_little():
    lengths = np.random.default_rng(0).lognormal(4.6, 0.55, 3000).astype(int).tolist()
    steps = plan_epoch(lengths, TrainConfig(), 0)
    for other in (plan_epoch(lengths, TrainConfig(), 1), plan_epoch(lengths, TrainConfig(seed=1), 0)):
        assert not set(map(frozenset, steps)) & set(map(frozenset, other))
    sizes = [[lengths[index] for index in step] for step in steps]
    padded = sum(len(batch) * step[batch[0]] for step in sizes for batch in split_by_length(step, 1024, 0.85))
    assert padded < 1.04 * sum(lengths)


@given(lengths, st.integers(1, 1000))
def test_packed_batches_hold_everything_once_within_the_budget(lengths, budget):
    batches = batching.pack(lengths, budget)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or sum(lengths[index] for index in batch) <= budget for batch in batches)


def test_each_job_gets_its_share_of_a_slow_encoder_and_of_a_fast_one():
    slow, fast = ([(name, seconds) for seconds in (300, 299, 298, 200)] for name in ("slow", "fast"))
    shares = batching.deal_each([slow, fast], lambda shard: shard[1], 2)
    assert sorted(shares[0] + shares[1]) == sorted(slow + fast)
    assert [[name for name, _ in share] for share in shares] == [["slow", "slow", "fast", "fast"]] * 2
    assert batching.deal_each([slow[:1], [], fast[:1]], lambda shard: shard[1], 3) == [slow[:1], fast[:1]]
