"""The P_i interleaved to N·T vectors, a Transformer encoder, then the mean of each frame's N."""

from collections.abc import Sequence

from torch import Tensor

from speechfuse.config import FusionConfig
from speechfuse.model.fusion.base import Fusion, Projections, TimeEncoder


class TemporalTransformer(Fusion):
    def __init__(self, widths: Sequence[int], settings: FusionConfig) -> None:
        super().__init__(widths, settings)
        self.project = Projections(widths, self.width)
        self.encoder = TimeEncoder(settings)
        self.append = settings.order == "append"

    def forward(self, streams: Sequence[Tensor], real: Tensor) -> Tensor:
        projected = self.project(streams)
        if self.append:
            return self._appended(projected.transpose(1, 2), real)
        encoded = self.encoder(projected.flatten(1, 2), real.repeat_interleave(len(streams), dim=1))
        return encoded.reshape(projected.shape).mean(dim=2)

    def _appended(self, projected: Tensor, real: Tensor) -> Tensor:
        """[B, N, T, width] → [B, T, width]. Padding moves to the end, so that it shifts no stream's positions."""
        real = real.repeat(1, projected.shape[1])
        order = (~real).argsort(dim=1, stable=True)
        encoded = self.encoder(
            projected.flatten(1, 2).take_along_dim(order[..., None], 1), real.take_along_dim(order, 1)
        )
        return encoded.take_along_dim(order.argsort(dim=1)[..., None], 1).reshape(projected.shape).mean(dim=1)
