"""The options that the commands of stages 2 to 6 share."""

import argparse
import shlex
from dataclasses import fields
from pathlib import Path

from speechfuse.cli.values import job_command, names, positive_whole, whole
from speechfuse.errors import UserError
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
    add("--speed_perturb_factors", type=names, metavar="'F…'", help="train on copies at these speeds, as '0.9 1 1.1'")
    add("--nj", type=positive_whole, metavar="N", help="jobs that encode, and processes that check new audio")
    add("--inference_nj", type=positive_whole, metavar="N", help="jobs that decode")
    add("--ngpu", type=whole, metavar="N", help="GPUs per node (default: one, if there is one)")
    add("--nproc", type=positive_whole, metavar="N", help="training processes per node, without GPUs")
    add("--num_nodes", type=positive_whole, metavar="N", help="nodes that train together, under Slurm")
    for work in ("extract", "train", "decode"):
        add(f"--{work}_cmd", type=job_command, metavar="CMD", help="local, or sbatch with its options")


def add_stages(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stage", type=int, choices=range(2, 7), default=2, help="the first stage to run")
    parser.add_argument("--stop_stage", type=int, choices=range(2, 7), default=6, help="the last")


def read_stages(args: argparse.Namespace) -> range:
    if args.stage > args.stop_stage:
        raise UserError(f"--stage {args.stage} comes after --stop_stage {args.stop_stage}.")
    return range(args.stage, args.stop_stage + 1)


def read_options(args: argparse.Namespace) -> Options:
    given = {field.name: value for field in fields(Options) if (value := getattr(args, field.name, None)) is not None}
    if args.ngpu is not None:
        given["overrides"] = [*given.get("overrides", ()), f"run.device={'cuda' if args.ngpu else 'cpu'}"]
    if speeds := args.speed_perturb_factors:
        given["overrides"] = [*given.get("overrides", ()), f"train.speeds=[{', '.join(speeds)}]"]
    return Options(**given)


def open_experiment(args: argparse.Namespace) -> Experiment:
    return Experiment(read_options(args))
