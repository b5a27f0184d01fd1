"""The units of CTC: characters, and optionally longer pieces of words. Unit 0 is the blank."""

import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

import torch
from torch import Tensor, nn
from torch.nn.functional import ctc_loss
from torch.nn.utils.rnn import pad_sequence

_UNSEEN = 10.0


class Alphabet:
    """It stands in for the LLM's tokens when examples are made for a CTC model, which has no prompt and no limit."""

    context = math.inf

    def __init__(self, texts: Iterable[str], pieces: Sequence[str] = ()) -> None:
        self.pieces = list(pieces)
        self._lead = " " if pieces else ""  # so that the first word has the same pieces as any other
        self.letters = "".join(sorted({letter for text in (*texts, self._lead) for letter in text}))
        self.units = ["", *self.letters, *pieces]
        self._numbers = {unit: number for number, unit in enumerate(self.units)}
        self._longest = re.compile("|".join([*map(re.escape, sorted(pieces, key=len, reverse=True)), "."]), re.DOTALL)

    def __len__(self) -> int:
        return len(self.units)

    def prompt(self, first_passes: Sequence[str] = (), task: str = "text") -> list[int]:
        return []

    def split(self, text: str) -> list[str]:
        """Each time, the longest piece that fits, or else one character."""
        return self._longest.findall(text and self._lead + text)

    def answer(self, text: str, task: str = "text") -> list[int]:
        """Characters that training never saw are left out."""
        return [self._numbers[unit] for unit in self.split(text) if unit in self._numbers]

    def unseen_cost(self, text: str) -> float:
        """What a text's log-probability loses for the characters that `answer` leaves out."""
        return _UNSEEN * sum(letter not in self._numbers for letter in text)

    def text(self, units: Iterable[int]) -> str:
        return " ".join("".join(self.units[unit] for unit in units).split())

    def best_path(self, scores: Tensor) -> str:
        """The text of the likeliest unit in each of the frames [T, units]."""
        return self.text(unit for unit, _ in groupby(scores.argmax(dim=-1).tolist()))


def carry_over(layer: nn.Linear, new: Alphabet, trained: Mapping[str, Tensor], old: Alphabet) -> None:
    """Give an output layer the `trained` weights of the units that the old alphabet had. It has one or more copies."""
    places = [new.units.index(unit) for unit in old.units]
    for name, weight in layer.named_parameters():
        copies = len(weight) // len(new)
        weight.data.view(copies, len(new), -1)[:, places] = trained[name].to(weight).view(copies, len(old), -1)


def common_pieces(texts: Sequence[str], count: int) -> list[str]:
    """At most `count` pieces of two or more characters, by sentencepiece's byte-pair encoding."""
    if not (count and any(texts)):
        return []
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=(model := io.BytesIO()),
        model_type="bpe",
        vocab_size=count + len(set(" ".join(texts))) + 4,
        hard_vocab_limit=False,
        character_coverage=1,
        normalization_rule_name="identity",
        max_sentence_length=1 << 20,
        minloglevel=2,
    )
    trained = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = (
        trained.id_to_piece(number).replace("▁", " ") for number in range(3, len(trained))
    )  # after <unk> <s> </s>
    return [piece for piece in pieces if len(piece) > 1][:count]


def ctc_losses(scores: Sequence[Tensor], answers: Sequence[Sequence[int]], training: bool) -> Tensor:
    """Each answer's negative log-probability under its logits [T, units].

    An answer too long for its frames is impossible. In training it is ignored instead.
    """
    log_probabilities = pad_sequence(list(scores)).float().log_softmax(dim=-1)
    units = torch.tensor([unit for answer in answers for unit in answer], dtype=torch.long, device=scores[0].device)
    frames, letters = (torch.tensor(list(map(len, side))) for side in (scores, answers))
    return ctc_loss(log_probabilities, units, frames, letters, reduction="none", zero_infinity=training)
