"""Opening a model folder that may be a stranger's: finding it, and checking it before anything in it is used."""

import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

import huggingface_hub as hub
from pydantic import ValidationError

from speechfuse import pretrained
from speechfuse.config import Config, DecodeConfig, ModelConfig, Pretrained
from speechfuse.errors import UserError
from speechfuse.model.bundle import located
from speechfuse.model.description import read_description
from speechfuse.model.usage import Usage, Weights, read_usage
from speechfuse.recipe.consent import refuse_foreign_code

log = logging.getLogger(__name__)
P = TypeVar("P", bound=Pretrained)
_USAGE_SINCE = 3  # the format


class Opened(NamedTuple):
    folder: Path
    config: Config
    usage: Usage


def _find(model: str) -> Path:
    if (folder := Path(model).expanduser()).is_dir():
        return folder / "model" if (folder / "model" / "config.json").is_file() else folder
    if folder.exists() or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", model) or folder.parent.is_dir():
        raise UserError(f"{model} is not a folder. Give an experiment's model/ folder, or a hub id.")
    # The weights are fetched only once this small file shows it to be a speechfuse model.
    folder = pretrained.fetch(Pretrained(model=model), "config.json").parent
    read_description(folder)
    try:
        return Path(hub.snapshot_download(model, revision=folder.name))
    except (OSError, ValueError) as error:
        raise pretrained.unavailable(model, error) from None


def _placed(name: str, frozen: P, place: str | None) -> P:
    """A frozen model in a local folder must be the one that was trained on."""
    if place is None and not Path(frozen.model).is_absolute():
        return frozen
    folder = Path(place or frozen.model).expanduser()
    if not (os.access(folder, os.R_OK) and folder.is_dir()):
        raise UserError(f"the frozen model {name} is not in {folder}. Say where it is: --frozen {name}=DIR.")
    now = pretrained.pin(frozen.model_copy(update={"model": str(folder)}), hub.cached_assets_path("speechfuse"))
    if Path(frozen.model).is_absolute() and now.revision != frozen.revision:
        raise UserError(f"{folder} is not the {name} that the model was trained on: its files differ. Restore it.")
    return now


def _unrecorded(folder: Path, config: ModelConfig, langs: list[str]) -> Usage:
    """A tuned encoder's decoder is far better than an LLM trained on as little data, so it is followed."""
    tuned = next((name for name, each in config.encoders.items() if each.tune), None)
    if tuned or config.ctc or config.prompt.first_pass:
        source = f"the tuned {tuned}" if tuned else "the LLM"
        log.warning("%s has no decoding.json, so the text is that of %s alone. Stage 5 adds the file", folder, source)
    if not tuned:
        return Usage(langs=langs)
    follow = Weights(weights={}, follow=f"tuned:{tuned}")
    return Usage(settings=DecodeConfig(combine=True, decoders=[tuned]), langs=langs, combination=follow)


def open_folder(model: str, device: str, trust_code: bool, frozen: Mapping[str, str]) -> Opened:
    if device not in ("auto", "cpu", "cuda"):
        raise UserError(f"the device is auto, cpu or cuda, and cannot be {device}.")
    description = read_description(folder := _find(model))
    config = located(description.model, folder, always=True)
    if not trust_code:
        refuse_foreign_code(model, config, "pass --trust_code true, or trust_code=True in Python")
    if imported := [name for name, each in config.encoders.items() if each.kind == "imported"]:
        raise UserError(f"{model} reads imported features of {imported[0]}, so only stage 5 can decode with it.")
    if unknown := frozen.keys() - {"llm", *config.encoders}:
        raise UserError(f"{model} has no frozen model {min(unknown)}. It has llm, {', '.join(config.encoders)}.")
    usage = read_usage(folder)
    if not usage and description.format >= _USAGE_SINCE:
        raise UserError(f"{folder} lacks decoding.json. Restore it, or run stage 5 again.")
    usage = usage or _unrecorded(folder, config, description.codes)
    if usage.settings.combine and not usage.combination:
        raise UserError(f"{model} chooses among its parts' texts, by weights that stage 5 fits. Run stage 5 first.")
    places = {
        "encoders": {name: _placed(name, each, frozen.get(name)) for name, each in config.encoders.items()},
        "llm": _placed("llm", config.llm, frozen.get("llm")),
    }
    settings = {"decode": usage.settings, "run": usage.batches | {"device": device}}
    try:
        return Opened(folder, Config.model_validate(dict(config) | places | settings), usage)
    except ValidationError as error:
        raise UserError(f"{folder / 'decoding.json'} does not fit the model. Restore it.\n{error}") from None
