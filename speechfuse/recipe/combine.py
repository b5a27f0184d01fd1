"""Fitting the combination of an experiment's parts on its validation set."""

import logging
from collections.abc import Mapping

from speechfuse.decoding.combination import Candidates, Combination, fit
from speechfuse.errors import UserError
from speechfuse.recipe.experiment import Experiment
from speechfuse.scoring.alignment import count_edits

log = logging.getLogger(__name__)
_USELESS_WER = 80


def fit_combination(experiment: Experiment, candidates: Mapping[str, Candidates]) -> Combination:
    """Where nearly every word is wrong, WER favours a text without spaces, so characters are counted instead."""
    combination = _fit(experiment, candidates, "wer")
    return combination if min(combination.valid_errors.values()) < _USELESS_WER else _fit(experiment, candidates, "cer")


def _fit(experiment: Experiment, candidates: Mapping[str, Candidates], metric: str) -> Combination:
    """Errors are counted as in stage 6: by the same normaliser and unit, and each language weighs the same."""
    name = experiment.options.valid_set
    if not candidates:
        raise UserError(f"the set {name} has no utterance to fit decode.combine on. Run stage 1 to see why.")
    ranks = range(max(len(each.texts) for each in candidates.values()))
    systems = {str(n): {key: each.texts[n] for key, each in candidates.items() if n < len(each.texts)} for n in ranks}
    corpora, errors = experiment.corpora(name, systems), {}
    for corpus in corpora:
        references = corpus.tokens(None, metric)
        rows = {key: row for row, key in enumerate(corpus.ids) if key in candidates}
        points = 100 / len(corpora) / max(sum(len(references[row]) for row in rows.values()), 1)
        by_rank = [
            count_edits(references, corpus.tokens(system, metric))[:, 1:].sum(axis=1) * points for system in systems
        ]
        for key, row in rows.items():
            errors[key] = [column[row] for column in by_rank[: len(candidates[key].texts)]]
    combination = fit([candidates[key] for key in errors], list(errors.values()), experiment.config.decode.consensus)
    rates = ", ".join(f"{part} {rate:.1f}" for part, rate in combination.valid_errors.items())
    log.info("%s on %s: %s", metric.upper(), name, rates)
    return combination
