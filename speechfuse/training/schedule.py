"""Which examples each step has, and its learning rate. Only the plan of one epoch is held at a time."""

import math
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

from speechfuse.config import TrainConfig
from speechfuse.data.batching import Numbers, plan_epoch


def learning_rate(step: int, steps: int, peak: float, warmup: float, rising: int | None = None) -> float:
    """A linear rise over `rising` steps, or the `warmup` share of them, then a linear fall. No step gets zero."""
    rising = math.ceil(warmup * steps) if rising is None else rising
    return peak * min((step + 1) / max(rising, 1), (steps - step) / max(steps - rising, 1))


class Schedule:
    def __init__(self, lengths: Numbers, settings: TrainConfig, epochs: int, groups: Numbers) -> None:
        self._plan = lru_cache(maxsize=1)(lambda epoch: plan_epoch(lengths, settings, epoch, groups))
        alike = settings.batch_unit == "utterances"  # then every epoch has as many steps as the first
        self._ends = list(accumulate(len(self._plan(0 if alike else epoch)) for epoch in range(epochs)))
        self.steps = self._ends[-1]

    def epochs_in(self, steps: int) -> int:
        """How many whole epochs so many steps make."""
        return bisect_right(self._ends, steps)

    def __getitem__(self, step: int) -> list[int]:
        epoch = self.epochs_in(step)
        return self._plan(epoch)[step - self._ends[epoch]].tolist()
