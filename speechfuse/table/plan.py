"""A table file: its rows, the settings of each, and the published figures."""

from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from speechfuse.config.loading import load_config, validated
from speechfuse.config.schema import Config, Settings, without_removed
from speechfuse.config.tree import Tree
from speechfuse.errors import UserError
from speechfuse.keys import key_of
from speechfuse.recipe.experiment import Options, check_names
from speechfuse.scoring.metrics import METRICS

_BUILT_IN = Path(__file__).with_name("built_in")
_LOCAL = Path("conf/tables")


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
    published: list[float] = Field(default=[])  # in the order of the columns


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
            if len(row.published) not in (0, len(self.columns)):
                raise ValueError(f"the row {name} needs a published figure for each of {len(self.columns)} columns")
        try:
            self.needed(list(self.rows))
        except CycleError as error:
            raise ValueError(f"the row {error.args[1][0]} starts from itself") from None
        return self

    def needed(self, names: Sequence[str]) -> list[str]:
        """The rows to train for these, each after the one that it starts from."""
        graph: dict[str, list[str]] = {}
        waiting = [self.rows[name].of or name for name in names]
        for name in waiting:
            if name not in graph:
                graph[name] = list(filter(None, [self.rows[name].start]))
                waiting += graph[name]
        return list(TopologicalSorter(graph).static_order())


class Plan:
    """`name` is a file, a table in the recipe's `conf/tables/`, or a built-in one."""

    def __init__(self, name: str, options: Options) -> None:
        places = [Path(name), *(folder / f"{name}.yaml" for folder in (_LOCAL, _BUILT_IN))]
        if (path := next(filter(Path.is_file, places), None)) is None:
            known = sorted({file.stem for folder in (_LOCAL, _BUILT_IN) for file in folder.glob("*.yaml")})
            raise UserError(f"there is no table {name}. Give a file, or choose from {', '.join(known)}.")
        self._tree = Tree(_BUILT_IN)
        self._tree.add_file(path)
        self.spec = validated(TableSpec, self._tree, path)
        self._name, self._tag = path.stem, options.asr_tag
        suffix = self.spec.set_suffix
        train, valid, *tests = (
            each.removesuffix(suffix) + suffix for each in (options.train_set, options.valid_set, *options.test_sets)
        )
        self.options = replace(options, asr_tag="", train_set=train, valid_set=valid, test_sets=tests)
        # A mistake in the last row shows now, and not after the others have trained.
        self.configs = {name: self._config(name) for name in self.select([])}

    def _config(self, name: str) -> Config:
        options = self.row_options(name)
        check_names(config := load_config(options.asr_config, options.overrides, options.inference_config), options)
        return config

    def folder(self, seeds: Sequence[int | None]) -> Path:
        """Other settings, sets or seeds get another folder."""
        options, spec = self.options, self.spec
        baseline = self.configs[spec.rows[spec.baseline].of or spec.baseline].key(exclude={"run"})
        key = key_of(baseline, options.train_set, options.valid_set, options.test_sets, options.lang, seeds)
        return options.expdir / "tables" / f"{self._name}_{self._tag or f'{options.asr_config.stem}_{key[:8]}'}"

    def select(self, names: Sequence[str]) -> list[str]:
        """The rows to train for `--rows`."""
        if unknown := [name for name in names if name not in self.spec.rows]:
            raise UserError(f"the table has no row {unknown[0]}. Choose from {', '.join(self.spec.rows)}.")
        return self.spec.needed(names or list(self.spec.rows))

    def row_options(self, name: str, seed: int | None = None) -> Options:
        """Later settings win: the config's, the table's, `--set`, and the row's."""
        places = ("settings",), ("for_config", self.options.asr_config.stem), ("rows", name, "settings")
        *table, row = map(self._tree.part, places)
        seeded = [] if seed is None else [f"train.seed={seed}"]
        return replace(self.options, overrides=["decode.unguarded=true", *table, *self.options.overrides, row, *seeded])
