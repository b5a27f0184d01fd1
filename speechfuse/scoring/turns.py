"""Speakers' labels in a transcript: `0: Hello. 1: How are you? 0: Fine.`"""

import regex

LABEL = regex.compile(r"(?<!\S)([0-9]{1,2}):(?!\d)")

Turns = list[tuple[str, str]]  # (speaker, text)


def is_labelled(text: str) -> bool:
    return bool((first := LABEL.match(text.lstrip())) and first[1] == "0")


def split_turns(text: str) -> Turns:
    """Words before the first label belong to speaker 0, who also has the one turn of a text without words."""
    parts = ["0", *LABEL.split(text)]
    turns = [(str(int(who)), said.strip()) for who, said in zip(parts[::2], parts[1::2], strict=True)]
    return [turn for turn in turns if turn[1]] or turns[:1]


def without_labels(text: str) -> str:
    return " ".join(said for _, said in split_turns(text))
