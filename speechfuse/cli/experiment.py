"""The options that the commands of stages 2 to 6 share."""

import argparse
import shlex
from dataclasses import fields
from pathlib import Path

from speechfuse.cli.values import names, positive_whole
from speechfuse.recipe.experiment import Experiment
from speechfuse.recipe.options import Options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--asr_config", type=Path, required=True, metavar="YAML", help="the model and its training")
    add("--inference_config", type=Path, metavar="YAML", help="decoding settings")
    add("--set", dest="overrides", action="append", metavar="KEY=VALUE", help="override a setting; repeatable")
    add("--asr_tag", metavar="NAME", help="the experiment's folder (default: the config's name and a hash)")
    add("--train_set", metavar="NAME", help=f"default: {Options.train_set}")
    add("--valid_set", metavar="NAME", help=f"default: {Options.valid_set}")
    add("--test_sets", type=names, metavar="'NAME…'", help=f"default: {Options.test_sets[0]}")
    add("--pretrained_model", type=Path, metavar="DIR", help="a model folder to start from")
    add("--replay_sets", type=shlex.split, metavar="'DIR…'", help="data of that model's languages")
    add("--datadir", type=Path, metavar="DIR", help=f"holds the sets (default: {Options.datadir})")
    add("--dumpdir", type=Path, metavar="DIR", help=f"the feature cache (default: {Options.dumpdir})")
    add("--expdir", type=Path, metavar="DIR", help=f"holds the experiments (default: {Options.expdir})")
    add("--lang", help="the language of sets without utt2lang")
    add("--nj", type=positive_whole, metavar="N", help="processes that check new audio")
    add("--ngpu", type=int, choices=(0, 1), help="default: a GPU if there is one")


def read_options(args: argparse.Namespace) -> Options:
    given = {field.name: value for field in fields(Options) if (value := getattr(args, field.name, None)) is not None}
    if args.ngpu is not None:
        given["overrides"] = [*given.get("overrides", ()), f"run.device={'cuda' if args.ngpu else 'cpu'}"]
    return Options(**given)


def open_experiment(args: argparse.Namespace) -> Experiment:
    return Experiment(read_options(args))
