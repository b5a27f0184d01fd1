"""An encoder run on audio that is in no cache. It holds its output for one batch of clips."""

from collections.abc import Sequence

from speechfuse.data.audio import Wave
from speechfuse.data.probe import Clip
from speechfuse.features.cache import Frames
from speechfuse.features.encoder import Encoded, Request
from speechfuse.features.supply import Supply


class Live(Supply):
    _held: dict[str, Encoded]

    def encode(self, clips: Sequence[Clip], waves: Sequence[Wave], frames: bool, text: bool) -> None:
        requests = [Request(wave, clip.utterance.lang, frames, text) for clip, wave in zip(clips, waves, strict=True)]
        outputs = self.encoder.encode(requests, self.run.extract_seconds)
        self._held = dict(zip((clip.utterance.id for clip in clips), outputs, strict=True))

    def frames(self, clips: Sequence[Clip]) -> list[Frames]:
        return [frames for clip in clips if (frames := self._held[clip.utterance.id].frames) is not None]

    def texts(self, clip: Clip) -> dict[str, float]:
        return self._held[clip.utterance.id].texts or {}
