"""What a table file holds: its rows, the settings of each, and the published figures."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from speechfuse.config.schema import Settings, without_removed
from speechfuse.scoring.metrics import METRICS

Figure = float | dict[str, float]  # one, or one per language


class Column(Settings):
    """A column of published figures, and the test set and metric that it stands beside."""

    set: str
    metric: str = "wer"

    @field_validator("metric")
    @classmethod
    def _known(cls, metric: str) -> str:
        if metric.lower() not in METRICS:
            raise ValueError(f"the metrics are {', '.join(METRICS)}")
        return metric.lower()


class RowSpec(Settings):
    settings: dict[str, Any] = Field(default={})
    start: str | None = None  # the row whose trained model this one begins from
    of: str | None = None  # the row whose experiment this one reads, in place of training its own
    system: str = "speechfuse"
    for_lang: dict[str, dict[str, Any]] = Field(default={})  # more settings, by --lang
    pretrained: bool | None = None  # whether it starts from --pretrained_model; None: if one is given
    train_suffix: str = ""  # added to the names of its training and validation sets
    published: list[float] | dict[str, Figure] = Field(default=[])  # in the order of the columns, or by their names


class TableSpec(Settings):
    title: str
    source: str = ""
    baseline: str
    hours: PositiveFloat | None = None  # of the source's audio, for a dry run without the corpus
    set_suffix: str = ""
    columns: dict[str, Column] = Field(default={})
    settings: dict[str, Any] = Field(default={})
    for_config: dict[str, dict[str, Any]] = Field(default={})  # more settings, by the name of the config
    rows: dict[str, RowSpec] = Field(min_length=1)

    _drop_removed = field_validator("rows", mode="before")(without_removed)

    @model_validator(mode="after")
    def _rows_fit(self) -> Self:
        if self.baseline not in self.rows:
            raise ValueError(f"the baseline, {self.baseline}, is no row")
        trained = [name for name, row in self.rows.items() if not row.of]
        for name, row in self.rows.items():
            if unknown := [other for other in (row.start, row.of) if other and other not in trained]:
                raise ValueError(f"the row {name} names {unknown[0]}, which is no row that trains a model")
            if row.of and (row.start or row.settings):
                raise ValueError(f"the row {name} reads another's experiment, so it takes no `settings` or `start`")
            if "score" in row.settings:
                raise ValueError(f"rows are scored alike, so `score` goes in the table's settings and not in {name}'s")
            if isinstance(row.published, dict) and (unknown := list(row.published.keys() - self.columns.keys())):
                raise ValueError(f"the row {name} has figures for {unknown[0]}, which is no column")
            if isinstance(row.published, list) and len(row.published) not in (0, len(self.columns)):
                raise ValueError(f"the row {name} needs a published figure for each of {len(self.columns)} columns")
        try:
            self.needed(list(self.rows))
        except CycleError as error:
            raise ValueError(f"the row {error.args[1][0]} starts from itself") from None
        return self

    def figures(self, row: str, tested: str, metric: str) -> dict[str, Figure]:
        """A row's published figures for a set and metric. For a set that the source did not test, all its sets'."""
        given = self.rows[row].published
        figures = given if isinstance(given, dict) else dict(zip(self.columns, given, strict=False))
        columns = {label: column.set for label, column in self.columns.items() if column.metric == metric}
        labels = [label for label, name in columns.items() if name + self.set_suffix == tested] or columns
        return {label: figures[label] for label in labels if label in figures}

    def needed(self, names: Sequence[str]) -> list[str]:
        """The rows to train for these, each after the one that it starts from."""
        graph: dict[str, list[str]] = {}
        waiting = [self.rows[name].of or name for name in names]
        for name in waiting:
            if name not in graph:
                graph[name] = list(filter(None, [self.rows[name].start]))
                waiting += graph[name]
        return list(TopologicalSorter(graph).static_order())
