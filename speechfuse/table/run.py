"""Taking a table's rows through stages 2 to 6. A failed row does not stop the others."""

import gc
import logging
from collections.abc import Callable, Sequence

from speechfuse.errors import UserError
from speechfuse.recipe.decode import decode
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.extract import extract
from speechfuse.recipe.report import report
from speechfuse.recipe.train import train_model, warm_up
from speechfuse.table.plan import Plan
from speechfuse.table.results import Trial, write_table

log = logging.getLogger(__name__)
_STAGES: dict[int, Callable[[Experiment], object]] = {2: extract, 3: warm_up, 4: train_model, 5: decode, 6: report}


def _open(plan: Plan, trial: Trial) -> Experiment:
    start = (row := plan.spec.rows[trial.row]).start
    if row.pretrained and not plan.options.pretrained_model:
        raise UserError("it starts from a trained model. Give one as --pretrained_model.")
    return Experiment(plan.row_options(*trial), _open(plan, trial._replace(row=start)) if start else None)


def run_table(plan: Plan, rows: Sequence[str], seeds: Sequence[int], stages: range) -> tuple[str, list[Trial]]:
    """Return the table, which has every row that has ever finished, and the rows that failed this time."""
    each_seed: Sequence[int | None] = seeds or [None]
    failures: dict[Trial, str] = {}
    for trial in (Trial(row, seed) for seed in each_seed for row in plan.select(rows)):
        log.info("Row %s", trial)
        try:
            if (start := plan.spec.rows[trial.row].start) and trial._replace(row=start) in failures:
                raise UserError(f"it starts from the row {start}, which failed.")
            experiment = _open(plan, trial)
            for stage in stages:
                _STAGES[stage](experiment)
        except Exception as error:  # such as a GPU that is too small for this row alone
            failures[trial] = str(error)
            log.error("Row %s failed: %s", trial, error, exc_info=not isinstance(error, UserError | OSError))
        gc.collect()
    text = write_table(plan, each_seed, lambda trial: _open(plan, trial), failures) if 6 in stages else ""
    return text, list(failures)
