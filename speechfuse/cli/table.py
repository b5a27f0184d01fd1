"""`speechfuse table`."""

import argparse

from speechfuse.cli import experiment
from speechfuse.cli.values import boolean, names
from speechfuse.errors import UserError
from speechfuse.table.plan import Plan
from speechfuse.table.run import run_table


def _seeds(text: str) -> list[int]:
    if not all(seed.isdecimal() for seed in names(text)):
        raise argparse.ArgumentTypeError(f"expected whole numbers, such as '0 1 2', not {text!r}")
    return list(dict.fromkeys(map(int, names(text))))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", metavar="NAME", help="a table in conf/tables/, a built-in one, or a file")
    experiment.add_arguments(parser)
    add("--rows", type=names, default=[], metavar="'ROW…'", help="run only these, and the rows that they start from")
    add("--seeds", type=_seeds, default=[], metavar="'N…'", help="train each row once per seed")
    experiment.add_stages(parser)
    add(
        "--dry_run",
        type=boolean,
        default=False,
        metavar="true|false",
        help="only list the rows, their sizes and the disk",
    )


def run(args: argparse.Namespace) -> None:
    plan = Plan(args.table, experiment.read_options(args))
    if args.dry_run:
        from speechfuse.table.dry_run import dry_run

        print(dry_run(plan, args.rows, len(args.seeds) or 1), end="")
        return
    text, failed = run_table(plan, args.rows, args.seeds, experiment.read_stages(args))
    print(text, end="")
    if failed:
        raise UserError(
            f"these rows failed, for the reasons above: {'; '.join(map(str, failed))}. A rerun tries them again."
        )
