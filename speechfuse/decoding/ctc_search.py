"""A CTC model's likeliest unit sequences, by prefix beam search."""

import heapq
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

_NEGLIGIBLE = 1e-4  # of a frame's likeliest unit


def likeliest_spellings(chances: NDArray[np.floating], beam: int) -> list[tuple[int, ...]]:
    """At most `beam` sequences, best first, for the probabilities [outputs, units]."""
    prefixes: dict[tuple[int, ...], list[float]] = {(): [1.0, 0.0]}  # the chance of ending in a blank, and in a unit
    for frame in chances:
        likely = np.flatnonzero(frame >= _NEGLIGIBLE * frame.max())
        likely = likely[np.argsort(-frame[likely], kind="stable")[: beam + 1]]
        reached: defaultdict[tuple[int, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
        for unit, chance in zip(likely.tolist(), frame[likely].tolist(), strict=True):
            for prefix, (blank, spoken) in prefixes.items():
                if unit == 0:
                    reached[prefix][0] += (blank + spoken) * chance
                elif prefix[-1:] == (unit,):
                    reached[prefix][1] += spoken * chance
                    reached[*prefix, unit][1] += blank * chance
                else:
                    reached[*prefix, unit][1] += (blank + spoken) * chance
        kept = heapq.nlargest(beam, reached.items(), key=lambda entry: sum(entry[1]))
        most = sum(kept[0][1])  # dividing by it keeps long utterances from underflowing
        prefixes = {prefix: [end / most for end in ends] for prefix, ends in kept if any(ends)}
    return list(prefixes)
