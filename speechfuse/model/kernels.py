"""An LLM's small operations, with backward passes that touch each tensor as seldom as they can.

On a CPU, autograd's own versions take a fifth of a training step. Each has a test against the plain formula.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.nn.functional import rms_norm

_LOGITS_AT_ONCE = 1 << 24


class _RmsNorm(Function):
    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, eps: float) -> Tensor:
        scale = torch.linalg.vector_norm(hidden, dim=-1, keepdim=True).square_().div_(len(weight)).add_(eps).rsqrt_()
        ctx.save_for_backward(hidden, weight, scale)
        return (hidden * scale).mul_(weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        hidden, weight, scale = ctx.saved_tensors
        gradient = gradient * weight
        along = (gradient * hidden).mean(dim=-1, keepdim=True).mul_(scale.square())
        return gradient.addcmul_(hidden, along, value=-1).mul_(scale), None, None


def normalized(norm: Any, hidden: Tensor) -> Tensor:
    """What a frozen RMS norm gives. torch's own is one kernel on a GPU, and a dozen on a CPU."""
    if hidden.is_cpu and hidden.dtype == torch.float32:
        return _RmsNorm.apply(hidden, norm.weight, norm.variance_epsilon)
    return rms_norm(hidden, norm.weight.shape, norm.weight, norm.variance_epsilon)


def _turned(heads: Tensor, cos: Tensor, sin: Tensor, direction: int) -> Tensor:
    turned, half = heads * cos, sin.shape[-1]
    turned[..., :half].addcmul_(heads[..., half:], sin, value=-direction)
    turned[..., half:].addcmul_(heads[..., :half], sin, value=direction)
    return turned


class Rotation(Function):
    """Rotary positions for heads [N, H, D], by cos [N, 1, D] and sin [N, 1, D/2]. The gradient turns back."""

    @staticmethod
    def forward(ctx: Any, heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        ctx.save_for_backward(cos, sin)
        return _turned(heads, cos, sin, 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        cos, sin = ctx.saved_tensors
        return _turned(gradient, cos, sin, -1), None, None


class HeadLoss(Function):
    """The summed cross-entropy of hidden [N, width] under a frozen output layer. No logits are kept."""

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, labels: Tensor) -> Tensor:
        rows, losses, gradients = max(_LOGITS_AT_ONCE // len(weight), 1) * (1 if hidden.is_cpu else 16), [], []
        for part, wanted in zip(hidden.split(rows), labels[:, None].split(rows), strict=True):
            scores = (part @ weight.T).log_softmax(dim=-1, dtype=torch.float32)
            losses.append(-scores.gather(1, wanted).sum())
            if ctx.needs_input_grad[0]:
                errors = scores.exp_().scatter_add_(1, wanted, scores.new_full(wanted.shape, -1))
                gradients.append(errors.to(weight.dtype) @ weight)
        ctx.gradients = gradients
        return torch.stack(losses).sum()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return torch.cat(ctx.gradients) * gradient, None, None
