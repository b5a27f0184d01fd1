"""Running a Llama-like LLM on tokens laid end to end, with no padding.

The LLM's own modules do the work, so LoRA and 4-bit weights apply. Only attention knows which tokens belong together.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint

from speechfuse.model.kernels import Rotation, normalized

# Takes a layer's number, its sliding window, queries [N, H, D], keys and values [N, G, D]. Returns [N, H, D].
Attend = Callable[[int, int | None, Tensor, Tensor, Tensor], Tensor]
_USUAL = "input_layernorm", "post_attention_layernorm"
_NORMS = dict.fromkeys(["llama", "mistral", "qwen2", "qwen3"], _USUAL) | {
    "apertus": ("attention_layernorm", "feedforward_layernorm")
}


def can_pack(llm: Any) -> bool:
    """Other architectures run through transformers' own forward pass, in padded batches."""
    head = llm.get_output_embeddings()
    return llm.config.model_type in _NORMS and not llm.config.attention_dropout and type(head) is nn.Linear


class Sequences:
    """Causal attention within each of several sequences."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.lengths, self.singly = list(lengths), device.type == "cpu"
        self.owners = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths)).to(device)
        self.positions = torch.cat([torch.arange(length) for length in lengths]).to(device)
        self._rows = pad_sequence(list(torch.arange(sum(lengths)).split(self.lengths)), batch_first=True).to(device)

    def last(self, counts: Sequence[int]) -> Tensor:
        """Where the last so many tokens of each sequence are."""
        ends = torch.tensor(self.lengths).cumsum(0).tolist()
        return torch.cat([torch.arange(end - n, end) for end, n in zip(ends, counts, strict=True)]).to(self.owners)

    def __call__(self, layer: int, window: int | None, *given: Tensor) -> Tensor:
        if self.singly:
            parts = zip(*(each[None].split(self.lengths, dim=1) for each in given), strict=True)
            return torch.cat([_causal(window, *part) for part in parts], dim=1)[0]
        # A GPU wants one call. The padding comes after each sequence, where causal attention hides it.
        return _causal(window, *(each[self._rows] for each in given))[self.owners, self.positions]


def _causal(window: int | None, *given: Tensor) -> Tensor:
    """Queries, keys and values [B, L, heads, D]."""
    (queries, keys, values), length, mask = (each.transpose(1, 2) for each in given), given[0].shape[1], None
    if window and length > window:
        mask = queries.new_ones(length, length, dtype=torch.bool).tril().triu(1 - window)
    mixed = scaled_dot_product_attention(queries, keys, values, mask, is_causal=mask is None, enable_gqa=True)
    return mixed.transpose(1, 2)


def _layer(layer: Any, angles: Sequence[Tensor], attend: Attend, kept: Tensor | None, hidden: Tensor) -> Tensor:
    attention, config = layer.self_attn, layer.self_attn.config
    before, after = (getattr(layer, name) for name in _NORMS[config.model_type])
    read, shape = normalized(before, hidden), (len(hidden), -1, attention.head_dim)
    queries, keys, values = (each(read).view(shape) for each in (attention.q_proj, attention.k_proj, attention.v_proj))
    if hasattr(attention, "q_norm"):
        queries, keys = normalized(attention.q_norm, queries), normalized(attention.k_norm, keys)
    window = config.sliding_window if config.model_type == "mistral" else getattr(attention, "sliding_window", None)
    queries, keys = (Rotation.apply(each, *angles).to(values.dtype) for each in (queries, keys))
    mixed = attend(attention.layer_idx, window, queries, keys, values).flatten(1)
    if kept is not None:
        hidden, mixed = hidden[kept], mixed[kept]
    hidden = hidden + attention.o_proj(mixed)
    return hidden + layer.mlp(normalized(after, hidden))


def read_packed(llm: Any, inputs: Tensor, positions: Tensor, attend: Attend, wanted: Tensor | None = None) -> Tensor:
    """The output layer's input for inputs [N, width]. Past its attention, the last layer sees only `wanted` rows."""
    decoder, hidden = llm.get_decoder(), inputs
    cos, sin = (each[0, :, None] for each in decoder.rotary_emb(inputs, positions[None]))
    angles = cos, sin[..., : sin.shape[-1] // 2].contiguous()
    for layer in decoder.layers:
        run = partial(_layer, layer, angles, attend, wanted if layer is decoder.layers[-1] else None)
        again = decoder.training and llm.is_activation_checkpointing
        hidden = checkpoint(run, hidden, use_reentrant=False) if again else run(hidden)
    return normalized(decoder.norm, hidden)
