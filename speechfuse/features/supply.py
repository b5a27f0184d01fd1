"""One encoder as a model sees it: frames and text for a clip, from wherever they come."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from speechfuse.config import EncoderConfig, ModelConfig, RunConfig
from speechfuse.data.audio import SAMPLE_RATE
from speechfuse.data.probe import Clip
from speechfuse.features.cache import Frames
from speechfuse.features.registry import open_encoder, refuse_foreign_settings
from speechfuse.features.windows import EncoderInfo
from speechfuse.model.description import StreamShape

if TYPE_CHECKING:
    from speechfuse.features.encoder import Encoder

STOCK = " (stock)"  # ends the name of a tuned encoder's untuned twin, which only gives its row in the results


class Supply(ABC):
    """`tuned_folder` holds the adapter, if the encoder is tuned. torch is imported only if the encoder has to run."""

    def __init__(self, name: str, settings: EncoderConfig, run: RunConfig, tuned_folder: Path) -> None:
        refuse_foreign_settings(settings)
        self.name, self.settings, self.run, self.tuned_folder = name, settings, run, tuned_folder
        self.system = f"{'tuned' if settings.tune else 'own'}:{name.removesuffix(STOCK)}"  # its decoder's row

    @cached_property
    def encoder(self) -> "Encoder":
        import torch

        from speechfuse.features.tuned import Tuned

        encoder = open_encoder(self.settings, self.run.device)
        if isinstance(encoder, Tuned):
            with torch.random.fork_rng([]):
                encoder.load(self.tuned_folder)
        return encoder

    @cached_property
    def info(self) -> EncoderInfo:
        return self.encoder.info

    def count_frames(self, clip: Clip) -> int:
        return self.info.count_frames(round(clip.seconds * SAMPLE_RATE))

    def stack(self, frame_ms: int) -> int:
        return self.info.stack(frame_ms, self.name)

    def expect(self, clips: Sequence[Clip]) -> None:  # noqa: B027
        """These clips' frames will be asked for soon."""

    @abstractmethod
    def frames(self, clips: Sequence[Clip]) -> list[Frames]: ...

    @abstractmethod
    def texts(self, clip: Clip) -> dict[str, float]:
        """The decoder's transcripts, best first, with their log-probabilities."""


def stream_shapes(config: ModelConfig, sources: Mapping[str, Supply]) -> list[StreamShape]:
    streams = [sources[name] for name in config.stream_names]
    return [StreamShape(each.info.width, each.stack(config.frame_ms), each.settings.averaged) for each in streams]
