"""A table's scores as lines of text, measured beside published."""

from collections.abc import Sequence
from itertools import groupby
from statistics import mean, stdev

from speechfuse.recipe.experiment import Experiment
from speechfuse.scoring.evaluate import Row
from speechfuse.scoring.metrics import METRICS
from speechfuse.scoring.tables import Table, normalizer_notes, score_cells
from speechfuse.scoring.tables import label as label_with_unit
from speechfuse.table.plan import Plan

_WORDS = {"Row", "Seed", "Language"}


def _line(row: Row) -> dict[str, str]:
    line = {"Row": row["system"]} | ({} if row["seed"] is None else {"Seed": str(row["seed"])})
    if row["value"] is None:
        return line | {METRICS[row["metric"]].label: row["status"]}
    line |= {"Language": row.get("lang", "mean")} if len(row.get("languages", "several")) > 1 else {}
    return line | score_cells(row) | ({"No guards": f"{row['unguarded']:.2f}"} if "unguarded" in row else {})


def _table(rows: Sequence[Row]) -> Table:
    label, lines = METRICS[rows[0]["metric"]].label, []
    for name, group in groupby(rows, key=lambda row: row["system"]):
        own = list(group)
        published = {f"Published {column}": f"{value}" for column, value in own[0]["published"].items()}
        lines += [_line(own[0]) | published, *map(_line, own[1:])]
        if len(values := [row["value"] for row in own if row["value"] is not None and "lang" not in row]) > 1:
            lines.append({"Row": name, "Seed": "mean ± SD", label: f"{mean(values):.2f} ± {stdev(values):.2f}"})
    columns = ["Row", "Seed", "Language", label, "95% interval", "Difference", "p", "No guards"]
    used = dict.fromkeys(name for line in lines for name in line)
    header = [name for name in dict.fromkeys([*columns, *used]) if name in used]
    title = label_with_unit(next((row for row in rows if "unit" in row), rows[0]))
    return Table(
        f"{rows[0]['set']}: {title}", header, [[line.get(n, "") for n in header] for line in lines], _WORDS, []
    )


def tables(rows: Sequence[Row]) -> list[Table]:
    """One for each test set and metric."""
    return [_table(list(group)) for _, group in groupby(rows, key=lambda row: (row["set"], row["metric"]))]


def notes(plan: Plan, experiments: Sequence[Experiment], rows: Sequence[Row]) -> list[str]:
    spec, options = plan.spec, plan.options
    changes = [each for each in options.overrides if isinstance(each, str)]
    configs, first = [experiment.config for experiment in experiments], experiments[0]
    models = [f"{name} is {each.model}" for config in configs for name, each in config.encoders.items()]
    models += [f"the LLM is {config.llm.model}" for config in configs]
    hours = sum(clip.seconds for clip in first.clips(options.train_set)) / 3600
    remarks = [
        f"Measured with {hours:,.1f} hours of audio in {options.train_set}; {', '.join(dict.fromkeys(models))}.",
        *([f"Changed from {options.asr_config.name}: {'; '.join(changes)}."] if changes else []),
        *normalizer_notes([row for row in rows if row["value"] is not None]),
        f"Difference: the row minus {spec.baseline}, with its 95% interval; p is from a paired permutation test.",
        "Intervals and p cover the choice of test utterances, and not the randomness of training.",
        "No guards: the LLM's own text, with nothing to catch loops, chatter or silence.",
    ]
    return remarks + ([f"Published: by {spec.source or 'others'}, with their models and data."] if spec.columns else [])
