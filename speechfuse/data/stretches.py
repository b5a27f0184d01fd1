"""Grouping the segments that overlap in time."""

import math
from collections.abc import Sequence

from speechfuse.data.datadir import Audio

SLACK_SECONDS = 0.05  # neighbouring segments may overlap by this much through rounding


def stretches(audios: Sequence[Audio], slack: float = 0.0) -> list[list[int]]:
    """Group the indices of segments that overlap by over `slack`, directly or through others, in order of time."""
    groups: list[list[int]] = []
    source, reach = None, 0.0
    for index in sorted(range(len(audios)), key=lambda index: audios[index][:2]):
        audio = audios[index]
        if audio.source != source or audio.start >= reach - slack:
            groups.append([])
        groups[-1].append(index)
        source, reach = audio.source, max(reach if audio.source == source else 0.0, audio.end or math.inf)
    return groups
