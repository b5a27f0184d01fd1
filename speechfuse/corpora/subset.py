"""A fixed part of a data directory. The choice depends only on the ids, so a smaller part lies within a larger one."""

import math
from collections.abc import Sequence
from pathlib import Path

from speechfuse.corpora.derived import Derived
from speechfuse.data.datadir import Utterance, read_datadir
from speechfuse.data.probe import probe
from speechfuse.errors import UserError
from speechfuse.keys import key_of


def _speakers(*utterances: Utterance) -> set[str]:
    return {name for u in utterances for name in u.voices.split() or [u.speaker or u.id]}


def subset(
    source: Path,
    out: Path,
    minutes: float = math.inf,
    speakers: int | None = None,
    apart_from: Sequence[Path] = (),
    most: int | None = None,
    lang: str = "",
) -> str:
    """Write the part to `out`, and describe it. `apart_from` are sets whose speakers it must not have."""
    output = Derived("subset", out, [source, *apart_from])
    utterances = read_datadir(source)
    taken = _speakers(*(utterance for folder in apart_from for utterance in read_datadir(folder)))
    allowed = set(sorted(_speakers(*utterances) - taken, key=key_of)[:speakers])
    chosen: list[Utterance] = []
    seconds = 0.0
    for utterance in sorted((u for u in utterances if _speakers(u) <= allowed), key=lambda u: key_of(u.id))[:most]:
        if seconds >= 60 * minutes:
            break
        chosen.append(utterance)
        if minutes < math.inf:  # only then is the audio read
            seconds += probe([utterance])[0].seconds
    if not chosen:
        raise UserError(f"{source} has no utterance left to choose. Leave fewer speakers out.")
    output.write([each._replace(lang=lang or each.lang) for each in chosen])
    length = f"{seconds / 60:.1f} minutes, " if seconds else ""
    return f"{out}: {len(chosen)} utterances, {length}{len(_speakers(*chosen))} speakers"
