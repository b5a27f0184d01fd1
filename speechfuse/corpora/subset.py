"""A fixed part of a data directory. The choice depends only on the ids, so a smaller part lies within a larger one."""

import math
from collections.abc import Sequence
from pathlib import Path

from speechfuse.corpora.output import write_sets
from speechfuse.data.datadir import Utterance, read_datadir
from speechfuse.data.probe import probe
from speechfuse.errors import UserError
from speechfuse.keys import key_of


def _speaker(utterance: Utterance) -> str:
    return utterance.speaker or utterance.id


def subset(
    source: Path, out: Path, minutes: float = math.inf, speakers: int | None = None, apart_from: Sequence[Path] = ()
) -> str:
    """Write the part to `out`, and describe it. `apart_from` are sets whose speakers it must not have."""
    if out.resolve() in [folder.resolve() for folder in (source, *apart_from)]:
        raise UserError(f"{out} is also an input. Choose another output folder.")
    utterances = read_datadir(source)
    taken = {_speaker(utterance) for folder in apart_from for utterance in read_datadir(folder)}
    allowed = set(sorted({_speaker(utterance) for utterance in utterances} - taken, key=key_of)[:speakers])
    chosen: list[Utterance] = []
    seconds = 0.0
    for utterance in sorted((u for u in utterances if _speaker(u) in allowed), key=lambda u: key_of(u.id)):
        if seconds >= 60 * minutes:
            break
        chosen.append(utterance)
        seconds += probe([utterance])[0].seconds
    if not chosen:
        raise UserError(f"{source} has no utterance left to choose. Leave fewer speakers out.")
    write_sets(out.parent, f"subset {out.name}", {out.name: chosen})
    return f"{out}: {len(chosen)} utterances, {seconds / 60:.1f} minutes, {len(set(map(_speaker, chosen)))} speakers"
