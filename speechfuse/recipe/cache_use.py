"""What a cache holds, which experiments use each part, and removing the rest."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from speechfuse.config import EncoderConfig
from speechfuse.errors import UserError
from speechfuse.features.registry import weights_key
from speechfuse.features.source import Source, output_keys
from speechfuse.files import read_json, read_text, remove, write_text
from speechfuse.keys import key_of, recorded_key

_ABANDONED_SECONDS = 24 * 3600  # a half-written file that is older has no run behind it


class Entry(NamedTuple):
    folder: Path
    encoder: str
    size: int  # in bytes
    users: list[Path]


def register(dumpdir: Path, expdir: Path) -> None:
    """Recipes may share a cache, so it keeps a list of where their experiments are."""
    place = str(expdir.resolve())
    if not (entry := dumpdir / "expdirs" / key_of(place)).is_file():
        with suppress(PermissionError):  # someone else's cache, which this run only reads
            write_text(entry, place)


def _describe(settings: EncoderConfig) -> str:
    chosen = settings.model_dump(include={"layer", "window", "adapter", "decoder"}, exclude_none=True)
    return ", ".join([settings.model, *(f"{name} {value}" for name, value in chosen.items())])


def label(source: Source) -> None:
    """Name the encoder in its folders, for when no experiment is left to say."""
    own = [source.frame_cache.folder, *[source.text_cache.folder] * source.info.has_decoder]
    for folder in [source.tuned_folder.parent] if source.settings.tune else own:
        if not (folder / "label").is_file():
            write_text(folder / "label", _describe(source.settings))


def _needs(experiment: Path, dumpdir: Path) -> Iterator[tuple[Path, str]]:
    """The folders of the cache that an experiment may read, each with its encoder."""
    for name, stated in read_json(experiment / "config.json", dict)["encoders"].items():
        settings = EncoderConfig.model_validate(stated)
        stock = settings.model_copy(update={"tune": None})
        for kind, key in zip(("frames", "text"), output_keys(stock, weights_key(stock, "")), strict=True):
            yield dumpdir / kind / key, _describe(settings)
        if settings.tune:  # until the model is trained, the experiment does not say which adapter is its own
            own = recorded_key(experiment / "model/encoders" / name)
            yield from ((folder, _describe(settings) if own else "") for folder in dumpdir.glob(f"tuned/{own or '*'}"))


def survey(dumpdir: Path, expdirs: Sequence[Path]) -> list[Entry]:
    """The experiments are those in `expdirs`, and in any folder that has used this cache."""
    if not dumpdir.is_dir():
        raise UserError(f"there is no cache at {dumpdir}. Run this in a recipe's folder, or give --dumpdir.")
    places = {*map(Path.resolve, expdirs), *(Path(read_text(entry)) for entry in dumpdir.glob("expdirs/[!.]*"))}
    configs = {
        config for place in places for depth in ("*", "screen/*") for config in place.glob(f"{depth}/config.json")
    }
    users, names = defaultdict(set), dict[Path, str]()
    for experiment in (config.parent for config in configs if config.parent.name != "model"):
        if recorded_key(experiment):
            for folder, encoder in _needs(experiment, dumpdir):
                users[folder].add(experiment)
                names[folder] = names.get(folder) or encoder
    entries = []
    for folder in (each for kind in ("frames", "text", "tuned") for each in dumpdir.glob(f"{kind}/[!.]*")):
        encoder = read_text(folder / "label") if (folder / "label").is_file() else names.get(folder) or "unknown"
        size = sum(file.stat().st_size for file in folder.rglob("[!.]*") if file.is_file())
        entries.append(Entry(folder, encoder, size, sorted(users[folder])))
    return sorted(entries, key=lambda entry: (entry.encoder, entry.folder))


def remove_unused(dumpdir: Path, entries: Sequence[Entry]) -> int:
    """Return how many bytes the removed entries had."""
    for leftover in list(dumpdir.rglob(".*.partial")):
        with suppress(FileNotFoundError):
            if time.time() - leftover.stat().st_mtime > _ABANDONED_SECONDS:
                remove(leftover)
    for entry in entries:
        if not entry.users:
            remove(entry.folder)
    return sum(entry.size for entry in entries if not entry.users)
