"""Small frozen models in local folders, such as a speaker encoder in `exp/`, travel in a model folder's `frozen/`."""

import os
import shutil
from pathlib import Path
from typing import TypeVar

from speechfuse.config import ModelConfig, Pretrained

P = TypeVar("P", bound=Pretrained)
_MOST_BYTES = 100e6


def bundle(config: ModelConfig, folder: Path) -> None:
    encoders = [each for each in config.encoders.values() if each.kind != "imported"]
    for frozen in (config.llm, *encoders):
        files = list(filter(Path.is_file, Path(frozen.model).glob("[!.]*"))) if Path(frozen.model).is_absolute() else []
        if frozen.revision and sum(file.stat().st_size for file in files) <= _MOST_BYTES:
            for file in files:
                (copy := folder / "frozen" / frozen.revision).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy / file.name)


def located(config: ModelConfig, folder: Path, always: bool = False) -> ModelConfig:
    """The config, with the folder's copy in place of each frozen model that has gone, or `always`."""

    def place(frozen: P) -> P:
        copy = folder / "frozen" / str(frozen.revision)
        gone = copy.is_dir() and (always or not os.access(frozen.model, os.R_OK))
        return frozen.model_copy(update={"model": str(copy.resolve())}) if gone else frozen

    encoders = {name: place(each) for name, each in config.encoders.items()}
    return config.model_copy(update={"encoders": encoders, "llm": place(config.llm)})
