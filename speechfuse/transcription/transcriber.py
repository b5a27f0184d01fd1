"""A loaded model: recordings in, transcriptions out. Pieces of several recordings share a batch."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, cast, overload

from speechfuse.data.audio import SAMPLE_RATE, AudioError
from speechfuse.errors import UserError
from speechfuse.scoring.languages import primary_language
from speechfuse.transcription.activity import with_chances
from speechfuse.transcription.assembly import Assembly
from speechfuse.transcription.cutting import Piece, pieces
from speechfuse.transcription.folder import Opened
from speechfuse.transcription.reader import Reader
from speechfuse.transcription.recordings import Recording, path_of, read_blocks
from speechfuse.transcription.result import Transcription

Task = Literal["transcription", "translation", "topic"]
_TASKS = {"transcription": "text", "translation": "translation", "topic": "topic"}
_BATCH_SECONDS = 480
_PAUSE, _PAUSE_IN_CONVERSATION = 0.8, 2.0  # seconds that end a piece
_PIECE_SECONDS = (1, 600)


class Transcriber:
    """See `speechfuse.load`."""

    def __init__(self, opened: Opened) -> None:
        self._usage, self._reader = opened.usage, Reader(opened)
        self.languages: list[str] = opened.usage.langs
        self.tasks: list[str] = [name for name, task in _TASKS.items() if task in opened.config.tasks]

    def _language(self, lang: str | None) -> str:
        known = {primary_language(code): code for code in self.languages}
        if not lang:
            if len(known) > 1 and self._reader.needs_language:
                raise UserError(f"this model must be told the language. Pass --lang with one of: {', '.join(known)}.")
            return next(iter(known.values())) if len(known) == 1 else ""
        if known and primary_language(lang) not in known:
            raise UserError(f"this model was not trained on {lang}. Choose from: {', '.join(known)}.")
        return lang if lang in self.languages else known.get(primary_language(lang), lang)

    def each(
        self,
        recordings: Iterable[Recording],
        *,
        sample_rate: int = SAMPLE_RATE,
        lang: str | None = None,
        task: Task = "transcription",
        max_seconds: float | None = None,
        vad: bool = True,
        progress: Callable[[float], object] = lambda _: None,
    ) -> Iterator[Transcription | AudioError]:
        """Like `transcribe`, but yields each result when it is ready, and the error of a recording that is bad.

        `progress` is told how many more seconds of audio have been dealt with.
        """
        if task not in self.tasks:
            raise UserError(f"this model was not trained for {task}. Choose from: {', '.join(self.tasks)}.")
        if max_seconds is not None and not _PIECE_SECONDS[0] <= max_seconds <= _PIECE_SECONDS[1]:
            raise UserError("max_seconds must be from {} to {}.".format(*_PIECE_SECONDS))
        usage, lang = self._usage, self._language(lang)
        limits = (max_seconds or usage.whole_seconds, max_seconds or usage.piece_seconds)
        pause = _PAUSE_IN_CONVERSATION if usage.diarized else _PAUSE
        waiting: deque[Assembly] = deque()
        batch: list[tuple[Assembly, Piece]] = []
        seconds = 0.0  # of the batch

        def decode() -> None:
            read = self._reader.read([piece.wave for _, piece in batch], lang, _TASKS[task])
            for (assembly, piece), reading in zip(batch, read, strict=True):
                assembly.add(piece, reading)
            batch.clear()
            progress(sum(assembly.newly_read() for assembly in waiting))

        for recording in recordings:
            waiting.append(assembly := Assembly(path_of(recording), lang, _TASKS[task], usage))
            try:
                blocks = assembly.measured(read_blocks(recording, sample_rate))
                for piece in pieces(with_chances(blocks, vad), *limits, pause):
                    batch.append((assembly, piece))
                    if (seconds := seconds + piece.seconds) >= _BATCH_SECONDS:
                        decode()
                        seconds = 0.0
                        while len(waiting) > 1:
                            yield waiting.popleft().result()
            except AudioError as error:
                assembly.error = error
        decode()
        yield from (assembly.result() for assembly in waiting)

    @overload
    def transcribe(  # type: ignore[overload-overlap]  # a str is also a sequence
        self,
        audio: Recording,
        *,
        sample_rate: int = ...,
        lang: str | None = ...,
        task: Task = ...,
        max_seconds: float | None = ...,
        vad: bool = ...,
    ) -> Transcription: ...

    @overload
    def transcribe(
        self,
        audio: Sequence[Recording] | Iterator[Recording],
        *,
        sample_rate: int = ...,
        lang: str | None = ...,
        task: Task = ...,
        max_seconds: float | None = ...,
        vad: bool = ...,
    ) -> list[Transcription]: ...

    def transcribe(
        self,
        audio: Recording | Iterable[Recording],
        *,
        sample_rate: int = SAMPLE_RATE,
        lang: str | None = None,
        task: Task = "transcription",
        max_seconds: float | None = None,
        vad: bool = True,
    ) -> Transcription | list[Transcription]:
        """Transcribe a path or an array, or each of a list of them. A recording that is bad raises `AudioError`.

        `sample_rate` is that of arrays. `max_seconds` replaces the length from which a recording is cut. Without
        `vad`, all that is not silent is decoded.
        """
        single = isinstance(audio, str | os.PathLike) or hasattr(audio, "__array__")
        recordings = cast(Iterable[Recording], [audio] if single else audio)
        results = []
        for result in self.each(
            recordings, sample_rate=sample_rate, lang=lang, task=task, max_seconds=max_seconds, vad=vad
        ):
            if isinstance(result, AudioError):
                raise result
            results.append(result)
        return results[0] if single else results
