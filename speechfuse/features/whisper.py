"""Whisper: its encoder's frames, and its decoder's text."""

import logging
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoFeatureExtractor, AutoModelForSpeechSeq2Seq
from transformers.masking_utils import create_bidirectional_mask
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from speechfuse import pretrained
from speechfuse.config import EncoderConfig
from speechfuse.data.audio import SAMPLE_RATE, Wave
from speechfuse.device import Device
from speechfuse.features.encoder import Encoder, Request, Texts
from speechfuse.features.windows import EncoderInfo
from speechfuse.scoring.normalize import primary_language

log = logging.getLogger(__name__)


class Whisper(Encoder):
    """The setting `window` is `trimmed` (the clip alone), `padded` (30 s, of which the clip's frames are kept) or
    `full` (30 s, all kept). The decoder fails on a trimmed window, so its text always comes from a padded one."""

    def __init__(self, settings: EncoderConfig, device: Device) -> None:
        super().__init__(settings, device)
        config = pretrained.load(AutoConfig, settings)
        self.require((settings.layer or 0) <= config.encoder_layers, f"has only {config.encoder_layers} layers")
        self.require(settings.adapter is None, "has no language adapters. Remove `adapter`")
        self.extractor = pretrained.load(AutoFeatureExtractor, settings)
        self._unknown_languages = {""}
        self.trimmed = settings.window == "trimmed"
        hop = 2 * self.extractor.hop_length
        self.info = EncoderInfo(config.d_model, hop, True, hop * config.max_source_positions, settings.window == "full")

    @cached_property
    def model(self) -> Any:
        model = pretrained.load_frozen(AutoModelForSpeechSeq2Seq, self.settings, dtype=self.device.dtype)
        return model.to(self.device.name)

    @cached_property
    def tokenizer(self) -> Any:
        return pretrained.load_tokenizer(self.settings)

    @cached_property
    def languages(self) -> dict[str, str]:
        """Whisper's token for each language that it knows. An English-only model has none."""
        tokens = getattr(self.model.generation_config, "lang_to_id", None) or ()
        return {primary_language(token.strip("<|>")): token for token in tokens}

    def language_token(self, lang: str) -> str | None:
        code = primary_language(TO_LANGUAGE_CODE.get(lang.lower(), lang))  # a language may be given by its name
        token = self.languages.get("no" if code == "nb" else code)
        if token is None and lang not in self._unknown_languages:
            self._unknown_languages.add(lang)
            log.warning(
                "%s has no token for the language %s, and will use the one that it detects", self.settings.model, lang
            )
        return token

    def cost(self, request: Request) -> int:
        return len(request.wave) if self.trimmed and not request.text else self.info.window

    def forward(self, batch: Sequence[Request]) -> tuple[Sequence[Tensor], Sequence[Texts]]:
        waves = [request.wave for request in batch]
        wants_text = batch[0].text
        frames, texts = torch.empty(len(batch), 0), []
        if wants_text or not self.trimmed:
            frames, output, _ = self._run_encoder(waves, padded=True, whole=wants_text)
            texts = [{text: 0.0} for text in self._transcribe(output, batch)] if wants_text else []
        if self.trimmed and any(request.frames for request in batch):
            frames, _, _ = self._run_encoder(waves, padded=False, whole=False)
        return self._real_frames(frames, waves), texts

    def _real_frames(self, frames: Tensor, waves: Sequence[Wave]) -> list[Tensor]:
        return [row[: self.info.count_frames(len(wave))] for row, wave in zip(frames, waves, strict=True)]

    def _embed(self, wave: Wave, padded: bool) -> Tensor:
        """The input [T, width] of the first layer. It is made clip by clip, as convolutions would read padding."""
        encoder, hop = self.model.get_encoder(), self.info.hop
        samples = self.info.window if padded else max(math.ceil(len(wave) / hop), 2) * hop
        with torch.autocast("cpu", enabled=False):
            mel = self.extractor(
                wave, sampling_rate=SAMPLE_RATE, max_length=samples, return_tensors="pt"
            ).input_features
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(mel.to(*self.device)))))[0].T
        return hidden + encoder.embed_positions.weight[: len(hidden)]

    def _run_encoder(self, waves: Sequence[Wave], padded: bool, whole: bool) -> tuple[Tensor, Tensor, Tensor]:
        """Return the chosen layer's frames [B, T, width], the encoder's output if `whole`, and the real frames' mask.

        The layers are called here because transformers' own forward takes nothing shorter than 30 s.
        """
        encoder = self.model.get_encoder()
        rows = [self._embed(wave, padded) for wave in waves]
        chosen = hidden = pad_sequence(rows, batch_first=True)
        real = pad_sequence([row.new_ones(len(row), dtype=torch.bool) for row in rows], batch_first=True)
        mask = create_bidirectional_mask(config=encoder.config, inputs_embeds=hidden, attention_mask=real)
        for depth, layer in enumerate(encoder.layers[: None if whole else self.settings.layer], 1):
            hidden = layer(hidden, mask)
            if depth == self.settings.layer:
                chosen = hidden
        output = encoder.layer_norm(hidden)
        return output if self.settings.layer in (None, len(encoder.layers)) else chosen, output, real

    def _transcribe(self, output: Tensor, batch: Sequence[Request]) -> list[str]:
        """Greedy text in the given language. Whisper detects the language where it is not given or not known."""
        texts, task = [""] * len(batch), self.settings.decoder or "transcribe"
        self.require(task == "transcribe" or bool(self.languages), "knows only English. Remove `decoder`")
        for lang in {request.lang for request in batch}:
            rows = [row for row, request in enumerate(batch) if request.lang == lang]
            options = {"task": task, "language": self.language_token(lang)} if self.languages else {}
            tokens = self.model.generate(
                encoder_outputs=BaseModelOutput(output[rows]), num_beams=1, force_unique_generate_call=True, **options
            )
            for row, text in zip(rows, self.tokenizer.batch_decode(tokens, skip_special_tokens=True), strict=True):
                texts[row] = text
        return texts
