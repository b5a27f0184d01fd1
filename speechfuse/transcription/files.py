"""Transcribing files and folders, to standard output or to a file each. A bad recording does not stop the others."""

import logging
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from speechfuse.data.audio import AudioError, stated_seconds
from speechfuse.errors import UserError
from speechfuse.files import write_text
from speechfuse.transcription.output import line_names, output_files, render
from speechfuse.transcription.recordings import find_recordings

if TYPE_CHECKING:
    from speechfuse.transcription.transcriber import Transcriber

log = logging.getLogger(__name__)
_PROGRESS = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


def transcribe_files(
    load: Callable[[], "Transcriber"], paths: Sequence[Path], format: str, folder: Path | None, **options: Any
) -> int:
    """Return how many recordings failed. No file is overwritten, since someone may have corrected it."""
    recordings = find_recordings(paths)
    if not folder and len(recordings) > 1 and format not in ("text", "json"):
        raise UserError(f"{format} takes a file for each of the {len(recordings)} recordings. Give --output_dir.")
    names, files = line_names(recordings), output_files(recordings, folder, format) if folder else {}
    for file in filter(Path.exists, files.values()):
        log.warning("%s exists, and is kept. Remove it to transcribe its recording again", file)
    if not (due := [path for path in recordings if not (files and files[path].exists())]):
        return 0
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    model, failures, seconds = load(), 0, sum(stated_seconds(str(path)) for path in due)
    with tqdm(desc="transcribing", total=seconds, bar_format=_PROGRESS, disable=None, leave=False) as bar:
        results = model.each(due, progress=lambda more: bar.update(min(more, seconds - bar.n)), **options)
        for path, result in zip(due, results, strict=True):
            if isinstance(result, AudioError):
                failures += 1
                bar.write(f"speechfuse: {result}", sys.stderr)
                continue
            if not result.segments:
                bar.write(f"speechfuse: {path}: no speech was found. If it has some, try --vad false", sys.stderr)
            if files:
                if content := render(result, format, files[path].parent):  # players refuse an empty SRT file
                    write_text(files[path], content)
            else:
                line = f"{names[path]} {result.text}".rstrip()
                bar.write(f"{line}\n" if format == "text" else render(result, format), sys.stdout, end="")
                sys.stdout.flush()
    return failures
