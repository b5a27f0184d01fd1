"""Joining data directories. A name that an earlier directory has too gets `-2`, `-3` and so on."""

import logging
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import count
from pathlib import Path

from speechfuse.corpora.derived import Derived
from speechfuse.data.datadir import Utterance, read_datadir
from speechfuse.data.sameness import plain_name, speaker_of
from speechfuse.errors import UserError, some

log = logging.getLogger(__name__)


class _Renamer:
    """A name stays with its first owner. A later owner gets a new one, which joins the plain names in `taken`."""

    def __init__(self, taken: set[str], plain: Callable[[str], str] = str) -> None:
        self.changes: list[str] = []
        self._plain = plain
        self._taken = taken
        self._first: dict[str, Hashable] = {}
        self._new: dict[tuple[str, Hashable], str] = {}

    def __call__(self, name: str, owner: Hashable) -> str:
        key = self._plain(name)
        if self._first.setdefault(key, owner) == owner:
            return name
        if (key, owner) not in self._new:
            new = next(new for n in count(2) if plain_name(new := f"{name}-{n}") not in self._taken)
            self._taken.add(plain_name(new))
            self._new[key, owner] = new
            self.changes.append(f"{name} to {new}")
        return self._new[key, owner]


def merged(sets: Sequence[Sequence[Utterance]], same_speakers: bool = False) -> tuple[list[Utterance], list[str]]:
    """Return every utterance of the sets, and a line for each kind of name that was changed."""
    names = {name for each in sets for u in each for name in (u.id, u.recording, u.speaker, *u.voices.split())}
    taken = set(map(plain_name, names))  # shared: a speaker with its utterance's id would be read as unknown
    ids, recordings, speakers = _Renamer(taken), _Renamer(taken), _Renamer(taken, plain_name)
    segmented = any(u.audio.is_segment for each in sets for u in each)
    utterances = []
    for place, each in enumerate(sets):
        owner = 0 if same_speakers else place
        utterances += [
            u._replace(
                id=ids(u.id, place),
                recording=recordings(u.recording or u.id, (u.audio.source, u.audio.piped)) if segmented else "",
                speaker=speakers(u.speaker, owner) if speaker_of(u) else "",
                voices=" ".join(speakers(name, owner) for name in u.voices.split()),
            )
            for u in each
        ]
    changes = {"utterance": ids.changes, "recording": recordings.changes, "speaker": speakers.changes}
    return utterances, [f"{len(each)} {kind}(s) renamed: {some(each, 3)}" for kind, each in changes.items() if each]


def merge(sources: Sequence[Path], out: Path, same_speakers: bool = False) -> str:
    """Write the joined directory to `out`, and describe it."""
    output = Derived("merge", out, sources)
    folder, times = Counter(source.resolve() for source in sources).most_common(1)[0]
    if times > 1:
        raise UserError(f"{folder} is named {times} times. Name each data directory once.")
    sets = [read_datadir(source) for source in sources]
    utterances, renamed = merged(sets, same_speakers)
    if any(u.lang for u in utterances):
        for source, each in zip(sources, sets, strict=True):
            if not all(u.lang for u in each):
                log.warning(f"{source} has utterances without a language. Import it with --lang, or add utt2lang.")
    audios = [{u.audio for u in each} for each in sets]
    if repeats := sum(map(len, audios)) - len(set().union(*audios)):
        log.warning(f"{repeats} utterance(s) have the same audio as one in an earlier directory. All are kept.")
    output.write(utterances)
    return "\n".join([f"{out}: {' + '.join(str(len(each)) for each in sets)} = {len(utterances)} utterances", *renamed])
