"""Grouping items of similar length, so that little of a batch is padding."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from speechfuse.config import TrainConfig

_POOL_STEPS = 64  # a step's examples are of similar length among this many steps' worth of shuffled ones
_JITTER = 0.03  # lengths count as this much longer or shorter, so that a small corpus gets new steps each epoch


def split_by_length(lengths: Sequence[int], budget: int, shortest: float = 0.0) -> list[list[int]]:
    """Group indices, longest first, into batches of at most `budget` when padded. A longer item goes alone.

    No item is less than `shortest` times as long as its batch's longest.
    """
    batches: list[list[int]] = []
    longest = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if batches and (len(batches[-1]) + 1) * longest <= budget and lengths[index] >= shortest * longest:
            batches[-1].append(index)
        else:
            batches.append([index])
            longest = lengths[index]
    return batches


def split_in_order(sizes: Sequence[float], budget: float) -> list[slice]:
    """Cut a sequence into consecutive runs whose sizes add up to at most `budget`. A larger item goes alone."""
    starts: list[int] = []
    total = 0.0
    for index, size in enumerate(sizes):
        total += size
        if total > budget or not starts:
            starts.append(index)
            total = size
    return [slice(*bounds) for bounds in pairwise([*starts, len(sizes)])]


def _resampled(groups: Sequence[Hashable], temperature: float, random: np.random.Generator) -> list[int]:
    """As many examples as there are, with each group's share in proportion to its size to the power 1/temperature.

    A group's examples all come once before any comes again.
    """
    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    weights = np.array([len(own) for own in members.values()]) ** (1 / temperature)
    counts = np.maximum((len(groups) * weights / weights.sum()).round().astype(int), 1)
    drawn = (np.resize(random.permutation(own), count) for own, count in zip(members.values(), counts, strict=True))
    return [int(index) for own in drawn for index in own]


def plan_epoch(
    lengths: Sequence[int], settings: TrainConfig, epoch: int, groups: Sequence[Hashable] = ()
) -> list[list[int]]:
    """The examples of each optimiser step. They depend on the seed and the epoch, and on nothing that has run."""
    random = np.random.default_rng([settings.seed, epoch])
    tokens = np.asarray(lengths)
    sizes = tokens if settings.batch_unit == "tokens" else np.ones_like(tokens)
    mixed = settings.temperature > 1 and len(set(groups)) > 1
    shuffled = random.permutation(_resampled(groups, settings.temperature, random) if mixed else len(tokens))
    steps = []
    for span in split_in_order(sizes[shuffled].tolist(), _POOL_STEPS * settings.batch_size):
        pool = shuffled[span]
        pool = pool[np.argsort(-tokens[pool] * random.uniform(1 - _JITTER, 1 + _JITTER, len(pool)))]
        steps += [pool[step].tolist() for step in split_in_order(sizes[pool].tolist(), settings.batch_size)]
    return [steps[index] for index in random.permutation(len(steps))]
