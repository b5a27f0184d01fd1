"""`speechfuse fetch`: the models of stage 0."""

import argparse
import logging

from speechfuse.cli import experiment
from speechfuse.cli.values import names
from speechfuse.errors import UserError
from speechfuse.recipe.hub import fetch_models
from speechfuse.recipe.options import pinned

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    experiment.add_arguments(parser)
    parser.add_argument("--table", metavar="NAME", help="fetch the models of this table's rows")
    parser.add_argument("--rows", type=names, default=[], metavar="'ROW…'", help="of only these rows")


def run(args: argparse.Namespace) -> None:
    options = experiment.read_options(args)
    if not args.table:
        fetch_models(pinned(options, partly=True)[0])
        return
    from speechfuse.table.plan import Plan

    plan = Plan(args.table, options)
    for row in plan.select(args.rows):
        try:
            fetch_models(pinned(plan.row_options(row), partly=True)[0])
        except UserError as error:  # as later, one row does not stop the others
            log.warning("Row %s: %s", row, error)
