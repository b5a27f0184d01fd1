"""The LLM as a scorer of next tokens. It is called directly, so its `generation_config` plays no part."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer


def can_verify(llm: Any) -> bool:
    """A wrong guess stays in the cache, masked. A sliding window would count it, and a recurrent state keep it."""
    config = llm.config.get_text_config()
    plain = all(type(layer) is DynamicLayer for layer in DynamicCache(config=config).layers)
    return plain and bool(getattr(config, "rope_parameters", None))


class LLMScorer:
    """Continues `prefixes`, each [L, width]. They are padded on the left, and keep their own positions."""

    def __init__(self, llm: Any, prefixes: Sequence[Tensor]) -> None:
        self.llm, self.prefixes = llm, list(prefixes)
        self.cache: Any = None
        ones = [prefix.new_ones(len(prefix), dtype=torch.long) for prefix in prefixes]
        self.mask = pad_sequence(ones, batch_first=True, padding_side="left")
        self.width = self.mask.shape[1]  # of the prefixes

    def start(self) -> Tensor:
        inputs = pad_sequence(self.prefixes, batch_first=True, padding_side="left")
        return self._score(1, inputs_embeds=inputs, **self._context(self.width))[:, 0]

    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        self._follow(parents)
        self.mask = pad(self.mask, (0, 1), value=1)
        # Each architecture knows what it wants once it has a cache: a recurrent one, for example, takes no mask.
        inputs = self.llm.prepare_inputs_for_generation(self.mask.new_tensor(tokens)[:, None], **self._context(1))
        return self._score(1, **inputs)[:, 0]

    def read(self, parents: Sequence[int], blocks: Sequence[Sequence[int]], kept: Sequence[int]) -> Tensor:
        self._follow(parents)
        said = self.mask[:, self.width :]
        said *= said.cumsum(dim=1) <= self.mask.new_tensor(kept)[:, None]
        tokens = pad_sequence([self.mask.new_tensor(block) for block in blocks], batch_first=True, padding_value=-1)
        self.mask = torch.cat([self.mask, tokens >= 0], dim=1)
        return self._score(tokens.shape[1], input_ids=tokens.clamp(min=0), **self._context(tokens.shape[1]))

    def _follow(self, parents: Sequence[int]) -> None:
        if list(parents) != list(range(len(self.mask))):
            rows = self.mask.new_tensor(parents)
            self.cache.reorder_cache(rows)
            self.mask = self.mask[rows]

    def _context(self, new: int) -> dict[str, Any]:
        positions = (self.mask.cumsum(dim=1) - 1).clamp(min=0)[:, -new:]
        return {"attention_mask": self.mask, "position_ids": positions, "cache": self.cache, "use_cache": True}

    def _score(self, positions: int, **inputs: Any) -> Tensor:
        output = self.llm(**inputs, logits_to_keep=positions)
        self.cache = output.cache
        return output.logits[:, -positions:].float().log_softmax(dim=-1)
