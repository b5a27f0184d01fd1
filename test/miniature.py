"""Miniature corpora in their real layouts. The audio is noise, and no two clips are the same."""

import gzip
import zlib

import numpy as np
import pyarrow.parquet
from data.sounds import noise, put

_ENGLISH = ["yes", "no", "stop", "go"]
_DUTCH = ["ja", "nee", "dag", "goed"]


def _words(words, name):
    random = np.random.default_rng(zlib.crc32(name.encode()))
    return " ".join(random.choice(words, random.integers(1, 4)))


def write_librispeech(folder, subsets, speakers=4, clips=3):
    """Each subset, such as `test-clean`, has its own speakers, with `clips` of 0.4 to 1.2 s each. Returns `folder`."""
    for subset in subsets:
        for number in range(speakers):
            speaker = f"{zlib.crc32(subset.encode()) % 100_000}{number:02}"
            chapter, lines = folder / subset / speaker / "1", []
            for clip in range(clips):
                name = f"{speaker}-1-{clip:04}"
                noise(chapter / f"{name}.flac", 0.4 + 0.1 * ((number * clips + clip) % 9), 16000)
                lines.append(f"{name} {_words(_ENGLISH, name)}\n")
            put(chapter / f"{speaker}-1.trans.txt", "".join(lines))
    return folder


def _short_textgrid(tiers, seconds):
    lines = ['File type = "ooTextFile short"', '"TextGrid"', "", 0, seconds, "<exists>", len(tiers)]
    for name, chunks in tiers.items():
        intervals, time = [], 0
        for start, end, text in [*chunks, (seconds, seconds, "")]:
            intervals += [(time, start, ""), (start, end, text)]
            time = end
        intervals = [interval for interval in intervals if interval[0] < interval[1]]
        lines += ['"IntervalTier"', f'"{name}"', 0, seconds, len(intervals)]
        lines += [line for start, end, text in intervals for line in (start, end, f'"{text}"')]
    return "".join(f"{line}\n" for line in lines)


def write_cgn_recording(folder, name, chunks, seconds=2):
    """`chunks` are (speaker, start, end, text). A name that starts with `fv` is Flemish, and one with `fn` Dutch."""
    part, tiers = f"comp-a/{'vl' if name.startswith('fv') else 'nl'}/{name}", {}
    for speaker, *chunk in chunks:
        tiers.setdefault(speaker, []).append(chunk)
    grid = _short_textgrid(tiers | {"BACKGROUND": [], "COMMENT": []}, seconds)
    put(folder / f"data/annot/text/ort/{part}.ort.gz", gzip.compress(grid.encode("latin-1"), mtime=0))
    noise(folder / f"data/audio/wav/{part}.wav", seconds, 16000)


def write_cgn(folder):
    """Twenty Flemish recordings of 2 s, each with three chunks by one to three speakers, and one Dutch recording.

    Each pair of recordings has a speaker in common. Returns `folder`.
    """
    times = (0.1, 0.5), (0.6, 1.2), (1.4, 1.9)
    for number in range(21):
        name = f"f{'v' if number < 20 else 'n'}{number:06}"
        casts = ("ABA", "AAA", "ABC", "ADD") if number < 20 else ("ABA",)
        speakers = [f"{name[1].upper()}{number // 2:04}{'ABCD'.index(who)}" for who in casts[number % len(casts)]]
        texts = [f"{_words(_DUTCH, f'{name} {turn}')}." for turn in range(3)]
        write_cgn_recording(folder, name, [(s, *t, text) for s, t, text in zip(speakers, times, texts, strict=True)])
    return folder


def write_commonvoice(folder, locale, clips=3):
    for split in ("train", "dev", "test"):
        names = [f"{locale}_{split}_{n}.mp3" for n in range(clips)]
        rows = "".join(f"{split}\t{name}\t{_words(_ENGLISH, name)}\t{locale}\n" for name in names)
        put(folder / locale / f"{split}.tsv", "client_id\tpath\tsentence\tlocale\n" + rows)
        for name in names:
            noise(folder / locale / "clips" / name, 0.6, 16000)


def write_fleurs(folder, locale, clips=2):
    for split in ("train", "dev", "test"):
        names = [f"{locale}_{split}_{n}.wav" for n in range(clips)]
        put(folder / locale / f"{split}.tsv", "".join(f"1\t{n}\t{_words(_DUTCH, n)}\t\t\t0\tMALE\n" for n in names))
        for name in names:
            noise(folder / locale / "audio" / split / name, 0.5, 16000)


def write_sib_fleurs(folder, locale, clips=3):
    for split in ("train", "validation", "test"):
        entries = []
        for number in range(clips):
            name = f"{locale}_{split}_{number}.wav"
            audio = {"bytes": noise(folder.with_name("sounds") / name, 0.5, 16000).read_bytes(), "path": name}
            said = {"sentence": _words(_DUTCH, name), "seamlessm4t_asr_translation": [_words(_ENGLISH, name)]}
            entries.append(said | {"category": ("health", "travel")[number % 2], "audio": [audio]})
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(entries), put(folder / locale / f"{split}-0.parquet", ""))
