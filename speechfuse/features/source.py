"""One encoder as the stages see it: frames and text for a clip, from the cache wherever it has them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tqdm import tqdm

from speechfuse.config import EncoderConfig, RunConfig
from speechfuse.data.audio import SAMPLE_RATE, read_audio
from speechfuse.data.batching import split_in_order
from speechfuse.data.probe import Clip
from speechfuse.features.cache import FrameCache, Frames, TextCache
from speechfuse.features.imported_folder import ImportedFolder
from speechfuse.features.registry import open_encoder, weights_key
from speechfuse.features.supply import Supply
from speechfuse.features.windows import EncoderInfo
from speechfuse.keys import key_of

if TYPE_CHECKING:
    from speechfuse.features.encoder import Encoded

_SHARD_SECONDS = 1200


class Job(NamedTuple):
    """A clip, and what the cache lacks for it."""

    clip: Clip
    frames: bool
    text: bool


def _text_id(clip: Clip) -> tuple[str, str]:
    return clip.digest, clip.utterance.lang


class Source(Supply):
    """`settings` must be pinned to a revision.

    An imported folder goes by utterance id and not by audio, so it is read in place and never cached.
    """

    def __init__(
        self, name: str, settings: EncoderConfig, dumpdir: Path, run: RunConfig, tuning_data: str = ""
    ) -> None:
        self.tuned_key = weights = weights_key(settings, tuning_data)
        super().__init__(name, settings, run, dumpdir / "tuned" / weights / "encoder")
        self.frames_key = key_of(weights, settings.layer, settings.window or "padded")
        decoder = [] if settings.decoder in (None, "verbatim") else [settings.decoder]
        self.text_key = key_of(weights, settings.tune and settings.tune.beam, *decoder)  # a decoder sees every layer
        root = self.tuned_folder.parent if settings.tune else dumpdir  # an adapter's output goes when it does
        self.frame_cache = FrameCache(root / "frames" / self.frames_key)
        self.text_cache = TextCache(root / "text" / self.text_key)
        self._imported = ImportedFolder(Path(settings.model)) if settings.kind == "imported" else None
        self._imported_memo = dumpdir / "imported" / f"{weights}.json"

    @cached_property
    def info(self) -> EncoderInfo:
        if self._imported:
            return self._imported.info
        if (info := self.frame_cache.read_info()) is None:
            self.frame_cache.write_info(info := open_encoder(self.settings, self.run.device).info)
        return info

    def missing(self, frames_of: Sequence[Clip], text_of: Sequence[Clip]) -> list[Job]:
        """What must be encoded for the cache to hold these clips' frames and those clips' text."""
        if self._imported:
            self._imported.check(frames_of, text_of, self._imported_memo)
            return []
        unframed = {clip.digest for clip in frames_of if self.run.cache and clip.digest not in self.frame_cache}
        untold = {_text_id(clip) for clip in text_of} - self.text_cache.texts.keys() if text_of else set()
        jobs = []
        for clip in sorted([*frames_of, *text_of], key=lambda clip: clip.utterance.audio[:2]):
            job = Job(clip, clip.digest in unframed, _text_id(clip) in untold)
            if job.frames or job.text:
                jobs.append(job)
                unframed.discard(clip.digest)
                untold.discard(_text_id(clip))
        return jobs

    def bytes_needed(self, jobs: Sequence[Job]) -> int:
        return sum(self.info.count_bytes(round(job.clip.seconds * SAMPLE_RATE)) for job in jobs if job.frames)

    def extract(self, jobs: Sequence[Job]) -> None:
        """Fill the cache a shard at a time, then free the encoder.

        A restart finds the same jobs less the finished shards, and so forms the same shards and batches.
        """
        with tqdm(desc=f"encoding with {self.name}", total=len(jobs), unit="utt", disable=None) as progress:
            for span in split_in_order([job.clip.seconds for job in jobs], _SHARD_SECONDS):
                done = list(zip(jobs[span], self._encode(jobs[span], progress), strict=True))
                if texts := {_text_id(job.clip): out.texts for job, out in done if out.texts is not None}:
                    self.text_cache.add(texts)
                if frames := {job.clip.digest: out.frames for job, out in done if out.frames is not None}:
                    self.frame_cache.add(frames)
        del self.encoder

    def _encode(self, jobs: Sequence[Job], progress: tqdm | None = None) -> list["Encoded"]:
        from speechfuse.features.encoder import Request

        requests = [Request(read_audio(clip.utterance.audio), clip.utterance.lang, *wanted) for clip, *wanted in jobs]
        return self.encoder.encode(requests, self.run.extract_seconds, None if progress is None else progress.update)

    def frames(self, clips: Sequence[Clip]) -> list[Frames]:
        if self._imported:
            return list(map(self._imported.frames, clips))
        if self.run.cache:
            return [self.frame_cache[clip.digest] for clip in clips]
        return [
            out.frames for out in self._encode([Job(clip, True, False) for clip in clips]) if out.frames is not None
        ]

    def texts(self, clip: Clip) -> dict[str, float]:
        if self._imported:
            return {self._imported.text(clip): 0.0}
        return self.text_cache.texts[_text_id(clip)]
