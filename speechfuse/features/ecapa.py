"""SpeechBrain's ECAPA-TDNN: its frames before pooling."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import AfterValidator, BaseModel, Field, PositiveInt
from torch import Tensor, nn

from speechfuse import pretrained
from speechfuse.config import EncoderConfig
from speechfuse.device import Device
from speechfuse.extras import import_extra
from speechfuse.features.description import read_description
from speechfuse.features.encoder import Encoder, Request, Texts
from speechfuse.features.windows import EncoderInfo
from speechfuse.files import write_text

HOP = 160
_DESCRIPTION, _WEIGHTS = "hyperparams.yaml", "embedding_model.ckpt"
_SHORTEST = 20 * HOP  # the convolutions mirror the clip at its ends, and need that much to mirror


def _off(setting: bool) -> bool:
    if setting:
        raise ValueError("it must be False")
    return setting


class _Fbank(BaseModel, extra="forbid"):
    new: Literal["Fbank"]
    n_mels: PositiveInt = 40
    sample_rate: Literal["16000"] = "16000"
    deltas: Annotated[bool, AfterValidator(_off)] = False
    left_frames: int = 0  # these two act only with `context`, which is refused
    right_frames: int = 0


class _Normalization(BaseModel, extra="forbid"):
    new: Literal["InputNormalization"]
    norm_type: Literal["sentence"]
    std_norm: Annotated[bool, AfterValidator(_off)]


class _Network(BaseModel):
    """What the weights cannot tell, and the width, which is wanted before they are downloaded."""

    new: Literal["ECAPA_TDNN"]
    channels: list[PositiveInt] = Field(min_length=3)
    dilations: list[PositiveInt] = [1, 2, 3, 4, 1]
    activation: Literal[""] = ""  # the default, ReLU


class _Description(BaseModel):
    compute_features: _Fbank
    mean_var_norm: _Normalization
    embedding_model: _Network


class EcapaFrames(nn.Module):
    """ECAPA-TDNN from the samples to the output of `mfa`. The weights have SpeechBrain's names."""

    def __init__(self, mels: int, dilations: Sequence[int], **sizes: Any) -> None:
        super().__init__()
        features = import_extra("speechbrain.lobes.features", "ecapa", "ECAPA-TDNN")
        from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN

        whole = ECAPA_TDNN(mels, dilations=dilations, groups=[1] * len(dilations), **sizes)
        self.mels, self.dilations, self.channels = mels, list(dilations), list(whole.channels)
        self.fbank, self.blocks, self.mfa = features.Fbank(n_mels=mels), whole.blocks, whole.mfa

    def weights(self) -> dict[str, Tensor]:
        """The parameters, and batch norm's running statistics."""
        return {name: each for name, each in self.state_dict(keep_vars=True).items() if not name.startswith("fbank.")}

    def forward(self, waves: Tensor) -> Tensor:
        """[B, samples] → [B, T, width]. Nothing may be padding: the mean and squeeze-excitation span the clip."""
        mel = self.fbank(waves)
        outputs = [(mel - mel.mean(dim=1, keepdim=True)).transpose(1, 2)]
        for block in self.blocks:
            outputs.append(block(outputs[-1]))
        return self.mfa(torch.cat(outputs[2:], dim=1)).transpose(1, 2)

    def save(self, folder: Path) -> None:
        write_text(
            folder / _DESCRIPTION,
            "# An ECAPA-TDNN for speechfuse. Its weights end before the pooling layer.\n"
            f"compute_features: !new:speechbrain.lobes.features.Fbank\n  n_mels: {self.mels}\n"
            "mean_var_norm: !new:speechbrain.processing.features.InputNormalization\n"
            "  norm_type: sentence\n  std_norm: False\n"
            "embedding_model: !new:speechbrain.lobes.models.ECAPA_TDNN.ECAPA_TDNN\n"
            f"  channels: {self.channels}\n  dilations: {self.dilations}\n",
        )
        torch.save({name: each.detach().cpu() for name, each in self.weights().items()}, folder / _WEIGHTS)


def _sizes(weights: Mapping[str, Tensor], blocks: int) -> dict[str, Any]:
    """The sizes of a network whose first layer is followed by `blocks` SE-Res2Net blocks."""
    inner = [f"blocks.{n + 1}.res2net_block.blocks.0" for n in range(blocks)]
    outer = [f"blocks.{n + 1}.tdnn1" for n in range(blocks)]
    channels = [weights[f"{name}.conv.conv.weight"].shape[0] for name in ("blocks.0", *outer, "mfa")]
    return {
        "channels": channels,
        "kernel_sizes": [weights[f"{name}.conv.conv.weight"].shape[2] for name in ("blocks.0", *inner, "mfa")],
        "res2net_scale": channels[1] // weights[f"{inner[0]}.conv.conv.weight"].shape[0],
        "se_channels": weights["blocks.1.se_block.conv1.conv.weight"].shape[0],
    }


class Ecapa(Encoder):
    def __init__(self, settings: EncoderConfig, device: Device) -> None:
        super().__init__(settings, device)
        remedy = "`kind: ecapa` takes an ECAPA-TDNN whose input is prepared as in speechbrain/spkrec-ecapa-voxceleb."
        self.description = read_description(pretrained.fetch(settings, _DESCRIPTION), _Description, remedy)
        self.info = EncoderInfo(self.description.embedding_model.channels[-1], HOP, has_decoder=False)

    @cached_property
    def model(self) -> EcapaFrames:
        path, stated = pretrained.fetch(self.settings, _WEIGHTS), self.description.embedding_model
        weights = {k: v for k, v in pretrained.read_tensors(path).items() if k.startswith(("blocks.", "mfa."))}
        misfit = f"has weights that do not fit its {_DESCRIPTION}. Take both files from the same model"
        try:
            sizes = _sizes(weights, len(stated.dilations) - 2)
        except KeyError:
            sizes = {}
        self.require(sizes.get("channels") == stated.channels, misfit)
        model = EcapaFrames(self.description.compute_features.n_mels, stated.dilations, **sizes)
        found, expected = ({name: w.shape for name, w in each.items()} for each in (weights, model.weights()))
        self.require(found == expected, misfit)
        model.load_state_dict(model.state_dict() | weights)
        return model.requires_grad_(False).eval().to(self.device.name)

    def forward(self, batch: Sequence[Request]) -> tuple[Sequence[Tensor], Sequence[Texts]]:
        frames = []
        for request in batch:
            wave = torch.from_numpy(np.pad(request.wave, (0, max(_SHORTEST - len(request.wave), 0))))
            with torch.autocast(self.device.name, enabled=False):
                frames.append(
                    self.model(wave[None].to(self.device.name))[0, : self.info.count_frames(len(request.wave))]
                )
        return frames, []
