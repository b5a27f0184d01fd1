"""NeLF, the Flemish recogniser, through its authors' code: its encoder's frames, and either decoder's text."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import BaseModel, PositiveInt
from torch import Tensor

from speechfuse import pretrained
from speechfuse.config import EncoderConfig
from speechfuse.data.audio import SAMPLE_RATE, Wave
from speechfuse.device import Device
from speechfuse.errors import UserError, some
from speechfuse.features.description import read_description
from speechfuse.features.encoder import Encoder, Request, Texts
from speechfuse.features.windows import EncoderInfo
from speechfuse.keys import key_of

_REPOSITORY = "https://github.com/nelfproject/NeLF_Speech2Text_Pytorch"
_PACKAGES = "librosa humanfriendly torch-complex six setuptools"
_SUBSAMPLING = {"conv2d2": 2, "conv2d": 4, "conv2d6": 6, "conv2d8": 8}
_FEWEST_HOPS = 4  # of audio, for the subsampling to give a frame
# As the authors' own script decodes.
_LONGEST_DECODED = 15 * SAMPLE_RATE
_SEARCH = {"beam_size": 20, "minlenratio": 0.2, "subtitle_length_penalty": 0.1, "normalize_length_subtitle": True}


class _Frontend(BaseModel):
    hop_length: PositiveInt = 128


class _Conformer(BaseModel):
    output_size: PositiveInt = 256
    input_layer: Literal["conv2d2", "conv2d", "conv2d6", "conv2d8"] = "conv2d"


class _Description(BaseModel):
    """The part of ESPnet's `train.yaml` that is needed here, with ESPnet's defaults."""

    frontend_conf: _Frontend
    encoder_conf: _Conformer
    normalize: str = ""


def _import(code: str | None, module: str) -> Any:
    """Import from the authors' `utils` under a name of its own, since many programs have a `utils`."""
    folder = Path(code or "").expanduser().resolve() / "utils"
    if not code or not (folder / f"{module}.py").is_file():
        raise UserError(
            f"NeLF needs its authors' code{f', and {code} has no utils/{module}.py' if code else ''}. "
            f"Run `git clone {_REPOSITORY}` and `pip install {_PACKAGES}`, and set the encoder's `code` to the clone."
        )
    package = ModuleSpec(f"nelf_{key_of(str(folder))}", None)
    package.submodule_search_locations = [str(folder)]
    sys.modules.setdefault(package.name, module_from_spec(package))
    try:
        return import_module(f"{package.name}.{module}")
    except ImportError as error:
        raise UserError(f"NeLF's code in {code} cannot be imported ({error}). Run `pip install {_PACKAGES}`.") from None


class Nelf(Encoder):
    """Each clip runs alone: the convolutions would read padding, and the search takes one clip."""

    def __init__(self, settings: EncoderConfig, device: Device) -> None:
        super().__init__(settings, device)
        remedy = "`kind: nelf` takes the files of nelfproject/NeLF_S2T_Pytorch."
        self.description = stated = read_description(pretrained.fetch(settings, "train.yaml"), _Description, remedy)
        self.decoder = settings.decoder or "verbatim"
        hop = stated.frontend_conf.hop_length * _SUBSAMPLING[stated.encoder_conf.input_layer]
        self.info = EncoderInfo(stated.encoder_conf.output_size, hop, has_decoder=True)

    @cached_property
    def model(self) -> Any:
        code = _import(self.settings.code, "espnet_model")
        for name in ["tokens.txt", "bpe.model", *["stats.npz"] * (self.description.normalize == "global_mvn")]:
            pretrained.fetch(self.settings, name)
        path = pretrained.fetch(self.settings, "model.pth")
        stored = set(pretrained.read_tensors(path))
        model, _ = code.load_nelf_model(str(path.parent), ctc=False, device=self.device.name, **{self.decoder: True})
        # The authors' loader leaves random numbers where the file has no weight.
        missing = [name for name, _ in model.named_parameters() if name not in stored]
        self.require(not missing, f"has no weights for {some(missing)}. Choose a complete checkpoint")
        return model.requires_grad_(False).eval()

    @cached_property
    def _searcher(self) -> Any:
        self.model.prepare_for_beam_search(**_SEARCH)
        return self.model

    def forward(self, batch: Sequence[Request]) -> tuple[Sequence[Tensor], Sequence[Texts]]:
        with torch.autocast(self.device.name, enabled=False):
            frames = [self._frames(request.wave) if request.frames else torch.empty(0) for request in batch]
            return frames, [{self._transcribe(request.wave): 0.0} for request in batch if request.text]

    def _input(self, wave: Wave) -> tuple[Tensor, Tensor]:
        wave = np.pad(wave, (0, max(_FEWEST_HOPS * self.info.hop - len(wave), 0)))
        return torch.from_numpy(wave)[None].to(self.device.name), torch.tensor([len(wave)], device=self.device.name)

    def _frames(self, wave: Wave) -> Tensor:
        frames, count = self.model(*self._input(wave))[0][0], self.info.count_frames(len(wave))
        fits = abs(len(frames) - count) <= _FEWEST_HOPS and frames.shape[1] == self.info.width
        self.require(fits, "gives frames of another rate or width than its train.yaml states. Download it again")
        return frames[:count]

    def _transcribe(self, wave: Wave) -> str:
        clean = _import(self.settings.code, "postprocessing").clean_text
        texts = []
        for part in replace(self.info, window=_LONGEST_DECODED).split(wave):
            texts += self._searcher.decode(*self._input(part), ctc=False, **{self.decoder: True})[self.decoder][:1]
        return " ".join(map(clean, texts))
