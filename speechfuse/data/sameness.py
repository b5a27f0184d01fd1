"""When two transcripts are the same sentence, and two names the same speaker."""

import re
import unicodedata
from functools import cache, lru_cache

import regex

from speechfuse.data.datadir import Utterance
from speechfuse.errors import UserError
from speechfuse.scoring.normalize import Normalizer, get_normalizer

_DIGIT = re.compile(r"\d")
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}\p{N}]+|[ʼʻ\u0307\u0640]")
_NOT_ASCII_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalnum())


@cache
def spelling_normalizer(lang: str) -> Normalizer:
    """The basic normaliser, which also writes numbers as words where the language's are known."""
    try:
        return get_normalizer("basic", lang, spell_numbers=True)
    except UserError:
        return get_normalizer("basic", lang)


@lru_cache(maxsize=1 << 16)
def _spelled(word: str, lang: str) -> str:
    return spelling_normalizer(lang)(word)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def sentence_of(utterance: Utterance) -> str:
    """The transcript's letters alone, without case and with numbers in words. Quick enough for millions of rows."""
    text = utterance.text
    if _DIGIT.search(text):
        text = "".join(_spelled(word, utterance.lang) if _DIGIT.search(word) else word for word in text.split())
    if text.isascii():
        return text.encode().translate(None, _NOT_ASCII_LETTERS).decode().lower()
    return _NOT_LETTERS.sub("", _folded(text)).replace("ı", "i")


def speaker_of(utterance: Utterance) -> str:
    """The speaker, however the name was typed. Empty if unknown, which Kaldi writes as the utterance's own id."""
    return "" if utterance.speaker == utterance.id else plain_name(utterance.speaker)


def speakers_of(utterance: Utterance) -> set[str]:
    """Everyone who is known to speak in an utterance or a conversation."""
    return {speaker_of(utterance), *map(plain_name, utterance.voices.split())} - {""}


@lru_cache(maxsize=1 << 16)
def plain_name(name: str) -> str:
    """Equal for the ways to type one speaker's name."""
    return _folded(name).rstrip(".")
