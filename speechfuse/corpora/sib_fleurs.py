"""SIB-Fleurs: Parquet files per language. An entry is a sentence with its topic, and a list of its recordings."""

from collections.abc import Iterator
from itertools import chain, repeat

from speechfuse.corpora import parquet
from speechfuse.corpora.rows import Row
from speechfuse.corpora.source import Source
from speechfuse.data.datadir import Utterance


def read(source: Source) -> Iterator[Row]:
    folder = source.language_folder("*.parquet")
    lang = source.language_of(folder)
    for path, number, split, entry in parquet.entries(folder, "audio", "sentence", "category"):
        topic = "" if entry["category"] is None else str(entry["category"])
        recordings, translations = entry["audio"] or [None], entry.get("seamlessm4t_asr_translation") or []
        for recording, translation in zip(recordings, chain(translations, repeat("")), strict=False):
            name, audio = parquet.stored(source, recording)
            said = Utterance(
                name, audio, entry["sentence"] or "", lang=lang, translation=translation or "", topic=topic
            )
            yield Row(path, number, said, split)
