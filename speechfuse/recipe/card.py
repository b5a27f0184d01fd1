"""A model folder's card, `README.md`, with the front matter that model hubs read. It holds no local path."""

from collections.abc import Sequence
from pathlib import Path, PurePath

import yaml

from speechfuse.config import Pretrained
from speechfuse.files import read_text, write_text
from speechfuse.keys import key_of
from speechfuse.model.description import Description, read_description
from speechfuse.scoring.evaluate import Row
from speechfuse.scoring.tables import Table, escape, markdown, normalizer_notes, paragraph, scores_table


def _sealed(text: str) -> str:
    return f"{text}<!-- speechfuse keeps this card up to date until it is edited: {key_of(text)} -->\n"


def _name(frozen: Pretrained) -> str:
    return f"{path.name} (a local folder)" if (path := PurePath(frozen.model)).is_absolute() else frozen.model


def _frozen(description: Description) -> Table:
    config = description.model
    parts = {"LLM": config.llm} | {
        f"encoder {name}{', tuned' * bool(each.tune)}": each for name, each in config.encoders.items()
    }
    lines = [[part, _name(each), each.revision or ""] for part, each in parts.items()]
    return Table("Frozen models", (header := ["Part", "Model", "Revision"]), lines, set(header), [])


def _data(description: Description, sets: Sequence[str]) -> Table:
    lines = [[code, "" if each.hours is None else f"{each.hours:g}"] for code, each in description.languages.items()]
    names = [PurePath(name).name for name in sets]
    notes = [f"It was last trained on the set {names[0]}, and validated on {names[1]}."] if names else []
    return Table("Training data", ["Language", "Hours"], lines or [["not recorded", ""]], {"Language"}, notes)


def _results(rows: Sequence[Row]) -> list[str]:
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((row["set"], row["metric"]), []).append(row)
    tables = ((name, scores_table(group)) for (name, _), group in groups.items())
    parts = [markdown(table._replace(title=f"Results on {name}: {table.title}")) for name, table in tables]
    return [*parts, paragraph(normalizer_notes(rows))] if rows else ["## Results\n\nIt has not been scored.\n"]


def write_card(folder: Path, title: str, sets: Sequence[str] = (), rows: Sequence[Row] = ()) -> None:
    """`sets` are the training and validation sets' names, and `rows` those of results.json. An edited card stays."""
    written = read_text(path) if (path := folder / "README.md").is_file() else None
    if written is not None and _sealed(written.rpartition("<!-- speechfuse")[0]) != written:
        return
    description = read_description(folder)
    config = description.model
    frozen = dict.fromkeys(each.model for each in (config.llm, *config.encoders.values()))
    front = {
        "library_name": "speechfuse",
        "pipeline_tag": "automatic-speech-recognition",
        "language": description.codes,
        "base_model": [model for model in frozen if not PurePath(model).is_absolute()],
    }
    about = (
        f"A speechfuse model for {', '.join(config.tasks).replace('text', 'transcription')}. "
        "The frozen models are fetched when it is first used, and have their own licences.\n\n"
        "```sh\nspeechfuse transcribe MODEL recording.wav    # MODEL is this folder, or its hub id\n```\n"
    )
    parts = [
        f"---\n{yaml.safe_dump({key: value for key, value in front.items() if value}, sort_keys=False)}---\n",
        f"# {escape(title)}\n",
        about,
        *map(markdown, (_data(description, sets), _frozen(description))),
        *_results(rows),
    ]
    if (card := _sealed("\n".join([*parts, ""]))) != written:
        write_text(path, card)
