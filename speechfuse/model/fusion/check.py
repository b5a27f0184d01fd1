"""Checking on random frames that a fusion keeps the interface, and that an utterance's output ignores its batch."""

import torch
from torch import Tensor

from speechfuse import plugins
from speechfuse.config import FusionConfig
from speechfuse.errors import UserError
from speechfuse.model.fusion import FUSIONS

_LENGTHS = (23, 9, 1)
_TOLERANCE = 1e-3


@torch.no_grad()
def check_fusion(kind: str, streams: int) -> str:
    torch.manual_seed(0)
    widths = [24 + 8 * number for number in range(streams)]
    fusion = plugins.resolve(kind, FUSIONS, "fusion")(widths, FusionConfig(kind=kind, width=32, dropout=0))
    for weight in fusion.parameters():  # a layer that starts at zero would hide its leak until it is trained
        weight += 0.1 * torch.randn_like(weight)
    real = torch.arange(max(_LENGTHS)) < torch.tensor(_LENGTHS)[:, None]
    batch = [torch.randn(*real.shape, width) * real[..., None] for width in widths]

    def run(frames: list[Tensor], mask: Tensor) -> Tensor:
        torch.manual_seed(0)
        output = fusion([stream.clone() for stream in frames], mask)
        if tuple(output.shape) != (expected := (*mask.shape, fusion.width)):
            raise UserError(
                f"{kind} returned the shape {tuple(output.shape)}, and not [B, T, self.width] = {expected}."
            )
        if not output[mask].isfinite().all():
            raise UserError(f"{kind} returned values that are not finite.")
        return output

    # Dropout's draws depend on the batch's shape. Other layers train as they would, so that batch norm shows.
    for module in fusion.train().modules():
        if "dropout" in type(module).__name__.lower() or isinstance(module, torch.nn.MultiheadAttention):
            module.training = False
    together = run(batch, real)
    for row, length in enumerate(_LENGTHS):
        alone = run([stream[row : row + 1, :length] for stream in batch], real[row : row + 1, :length])
        if (change := (together[row, :length] - alone[0]).abs().max()) > _TOLERANCE:
            raise UserError(
                f"{kind} leaks: an utterance of {length} frames changes by {change:.2g} in a batch. "
                "Mask the frames where `real` is false before any convolution, attention, pooling or batch norm."
            )
    return f"{kind}: with {streams} streams, each utterance gives the same output alone and in a padded batch"
