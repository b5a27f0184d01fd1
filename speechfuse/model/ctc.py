"""A small CTC recogniser on the fused frames. It learns from minutes of speech, where an LLM does not."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import gelu

from speechfuse.config import ModelConfig
from speechfuse.device import Device
from speechfuse.files import read_json, write_json
from speechfuse.linear import with_fast_products
from speechfuse.model.alphabet import Alphabet, carry_over, ctc_losses
from speechfuse.model.bridge import Fuser, Speech
from speechfuse.model.description import StreamShape
from speechfuse.model.speech_llm import Example, SpeechLLM
from speechfuse.model.weights import Trainable, load_weights

_LETTER_MS, _PIECE_MS = 20, 40  # per output. Speech has too many characters for one output per fused frame


class CtcModel(Trainable):
    """Its own copy of the fusion, residual convolutions, and one or more outputs per fused frame."""

    def __init__(self, config: ModelConfig, shapes: Sequence[StreamShape], alphabet: Alphabet, device: Device) -> None:
        super().__init__(device)
        assert config.ctc
        width, layers, self.alphabet = config.ctc.width, range(config.ctc.layers), alphabet
        self.fuser = Fuser(config, shapes, config.ctc.augment)
        self.dropout = nn.Dropout(config.ctc.dropout)
        self.narrow = nn.Linear(self.fuser.fusion.width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in layers)
        self.convolutions = nn.ModuleList(nn.Conv1d(width, width, 5, padding=2) for _ in layers)
        self.outputs_per_frame = (
            math.ceil(config.frame_ms / _PIECE_MS) if alphabet.pieces else max(config.frame_ms // _LETTER_MS, 1)
        )
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, self.outputs_per_frame * len(alphabet)))
        with_fast_products(self).to(device.name)

    def scores(self, batch: Sequence[Speech]) -> list[Tensor]:
        """Each utterance's logits [outputs, units]."""
        fused, real, lengths = self.fuser.fuse(batch)
        hidden = self.narrow(self.dropout(fused))
        for norm, convolution in zip(self.norms, self.convolutions, strict=True):
            read = norm(hidden).masked_fill(~real[..., None], 0)
            hidden = hidden + self.dropout(gelu(convolution(read.mT).mT))
        return [rows.reshape(-1, len(self.alphabet)) for rows in self.output(hidden[real]).split(lengths)]

    def forward(self, examples: Sequence[Example]) -> Tensor:
        scores = self.scores([example.speech for example in examples])
        return ctc_losses(scores, [example.answer for example in examples], training=True).sum()

    def start_from(self, old: "CtcModel") -> None:
        """Take the weights of a model whose units are among this one's."""
        own = self.output[1].state_dict(prefix="output.1.")
        self.load_state_dict(old.state_dict() | own)
        carry_over(cast(nn.Linear, self.output[1]), self.alphabet, old.output[1].state_dict(), old.alphabet)

    def save(self, folder: Path) -> None:
        write_json(folder / "alphabet.json", self.alphabet.letters)
        if self.alphabet.pieces:
            write_json(folder / "pieces.json", self.alphabet.pieces)
        save_file(self.state_dict(), folder / "ctc.safetensors")


class WithCtcLoss(Trainable):
    """The speech LLM, with a CTC model's frozen layers on its fusion to add to its loss, except in validation."""

    def __init__(self, model: SpeechLLM, ctc: CtcModel, weight: float) -> None:
        super().__init__(model.device)
        assert model.bridge
        ctc.requires_grad_(False)
        ctc.fuser.fusion = model.bridge.fusion
        self.model, self.ctc, self.weight = model, ctc, weight

    @property
    def packs(self) -> bool:
        return self.model.packs

    def forward(self, examples: Sequence[Example]) -> Tensor:
        if not self.training:
            return self.model(examples)
        spelled = [example._replace(answer=self.ctc.alphabet.answer(example.transcript)) for example in examples]
        return self.model(examples) + self.weight * self.ctc(spelled)


def load_ctc(folder: Path, config: ModelConfig, shapes: Sequence[StreamShape], device: Device) -> CtcModel:
    pieces = read_json(path, list) if (path := folder / "pieces.json").is_file() else ()
    with torch.random.fork_rng([]):
        model = CtcModel(config, shapes, Alphabet([read_json(folder / "alphabet.json", str)], pieces), device)
    load_weights(model, folder / "ctc.safetensors")
    return model.eval()
