"""Guessing a hypothesis's next tokens from drafts, such as first passes. The search verifies every guess."""

from collections.abc import Mapping, Sequence

Drafts = Sequence[Sequence[int]]
_CONTEXT = 12  # a match of this many tokens is as good as any longer one
_FIRST_REACH, _LONGEST_REACH = 16, 48  # tokens guessed at once
_BOLDNESS = 1.5  # the next guesses are this many times as long as what was right of the last
_WORTHWHILE, _REST = 0.6, 8  # with fewer right tokens per row, so many steps go without guesses


def guess(tokens: Sequence[int], drafts: Drafts, most: int) -> Sequence[int]:
    """What follows in the draft that agrees longest with the end of `tokens`, and nearest to the same place."""

    def agreement(draft: Sequence[int], end: int) -> int:
        reach = min(end, len(tokens), _CONTEXT)
        return next((back for back in range(reach) if draft[end - 1 - back] != tokens[-1 - back]), reach)

    places = [(draft, end) for draft in drafts for end in range(1, len(draft)) if draft[end - 1] == tokens[-1]]
    if not places:
        return ()
    draft, end = max(places, key=lambda place: (agreement(*place), -abs(place[1] - len(tokens))))
    return draft[end : end + most]


class Guesser:
    """Guesses for a batch, each utterance from its drafts and, since texts repeat, from its own tokens.

    A wrong guess costs as much as a token, so it guesses less, and then rests, where guesses have been failing.
    """

    def __init__(self, drafts: Sequence[Drafts]) -> None:
        self.drafts, self.reach, self.rest = drafts, _FIRST_REACH if any(drafts) else 1, 0
        self.lengths: dict[int, int] = {}  # before the last guesses, if the last step had any

    def __call__(self, live: Mapping[int, Sequence[int]], limits: Sequence[int]) -> list[Sequence[int]]:
        """`live` has the tokens so far of each unfinished utterance, by its place in the batch."""
        if self.lengths:
            right = sum(len(tokens) - self.lengths[index] - 1 for index, tokens in live.items()) / len(live)
            self.reach = min(int(_BOLDNESS * right) + 1, _LONGEST_REACH)
            self.rest, self.lengths = _REST if right < _WORTHWHILE else 0, {}
        if self.rest:
            self.rest -= 1
            return [()] * len(live)
        most = {index: min(self.reach, limits[index] - len(tokens) - 1) for index, tokens in live.items()}
        guesses = [guess(tokens, [*self.drafts[index], tokens], most[index]) for index, tokens in live.items()]
        if 2 * sum(map(bool, guesses)) < len(guesses):  # the rows are padded to the longest guess
            return [()] * len(live)
        self.lengths = {index: len(tokens) for index, tokens in live.items()}
        return guesses
