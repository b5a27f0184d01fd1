"""The speech LLM on the meta device, made from its LLM's settings alone."""

from collections.abc import Sequence

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from speechfuse import pretrained
from speechfuse.config import ModelConfig
from speechfuse.device import Device
from speechfuse.errors import UserError
from speechfuse.model.bridge import Bridge
from speechfuse.model.description import StreamShape
from speechfuse.model.speech_llm import SpeechLLM
from speechfuse.model.weights import Trainable


class Skeleton(SpeechLLM):
    """Its weights have names and shapes, and no values."""

    def __init__(self, config: ModelConfig, shapes: Sequence[StreamShape]) -> None:
        Trainable.__init__(self, Device("meta"))
        self.config, self.shapes = config, shapes
        architecture = pretrained.load(AutoConfig, config.llm)
        with torch.device("meta"):
            try:
                self.llm = AutoModelForCausalLM.from_config(architecture, trust_remote_code=False).requires_grad_(False)
            except ValueError:
                raise UserError(f"{config.llm.model} is not a causal LLM. Correct llm.model.") from None
            self.bridge = Bridge(config, shapes, self.llm.get_input_embeddings().embedding_dim) if shapes else None
            self.add_lora()
