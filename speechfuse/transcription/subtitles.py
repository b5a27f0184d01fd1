"""SRT and WebVTT: segments cut into cues that can be read in time, with their text kept as text."""

import html
import math
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np

from speechfuse.decoding.timing import Letters, word_spans
from speechfuse.scoring.corpus import WORD
from speechfuse.transcription.result import Segment, Transcription

_LINE, _CUE_LETTERS, _CUE_SECONDS = 42, 74, 7.0  # a cue's letters leave room to break two lines between words
_LEAD, _LINGER = 0.3, 1.0  # the most seconds that a cue shows before its first word, and after its last
# SRT has no escapes. An invisible word joiner keeps players from reading a tag, an entity, a style or a time.
_MARKUP = re.compile(r"[<{\\&](?=.)|-(?=>)")


def _cues(segment: Segment) -> Iterator[Segment]:
    """Without words' times, the letters are taken to be evenly spaced."""
    words, seconds = list(WORD.finditer(segment.text)), segment.end - segment.start
    spans = np.array([(word.start, word.end) for word in segment.words])
    if not segment.words:
        spans = segment.start + word_spans([word[0] for word in words], Letters(), seconds)
    count = math.ceil(max(len(segment.text) / _CUE_LETTERS, seconds / _CUE_SECONDS))
    groups = groupby(range(len(words)), lambda n: count * sum(words[n].span()) // (2 * len(segment.text)))
    firsts = [next(group) for _, group in groups]
    edges = [segment.start, *(float(spans[first, 0]) for first in firsts[1:]), segment.end]
    places = [*(words[first].start() for first in firsts), len(segment.text)]
    said = [(spans[first, 0], spans[after - 1, 1]) for first, after in pairwise([*firsts, len(words)])]
    for (start, end), (first, last), (begun, over) in zip(pairwise(edges), pairwise(places), said, strict=True):
        start, end = max(start, begun - _LEAD), min(end, over + _LINGER)
        yield replace(segment, start=start, end=end, text=segment.text[first:last].strip())


def _clock(seconds: float, point: str) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"


def _timed(transcription: Transcription, point: str) -> Iterator[tuple[str, Segment, str]]:
    for cue in (cue for segment in transcription.segments for cue in _cues(segment)):
        lines = textwrap.fill(cue.text, _LINE, break_on_hyphens=False)
        yield f"{_clock(cue.start, point)} --> {_clock(cue.end, point)}", cue, lines


def srt(transcription: Transcription) -> str:
    blocks = []
    for number, (times, cue, lines) in enumerate(_timed(transcription, ","), 1):
        label, text = "" if cue.speaker is None else f"Speaker {cue.speaker}: ", _MARKUP.sub("\\g<0>\u2060", lines)
        blocks.append(f"{number}\n{times}\n{label}{text}\n\n")
    return "".join(blocks)


def vtt(transcription: Transcription) -> str:
    blocks = ["WEBVTT\n\n"]
    for times, cue, lines in _timed(transcription, "."):
        voice = "" if cue.speaker is None else f"<v Speaker {cue.speaker}>"
        blocks.append(f"{times}\n{voice}{html.escape(lines, quote=False)}\n\n")
    return "".join(blocks)
