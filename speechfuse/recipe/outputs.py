"""Trained outputs: made once under a lock, and copied from wherever one with the same key lies."""

import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from speechfuse.errors import UserError
from speechfuse.files import atomic
from speechfuse.keys import recorded_key

log = logging.getLogger(__name__)
JOB_LOCK = ".job.lock"


@contextmanager
def locked(folder: Path, name: str = ".lock", wait: bool = False) -> Iterator[None]:
    """Hold a folder against other runs."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / name)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise UserError(f"another run is working in {folder}. Wait for it, or stop it.") from None
        log.info("waiting for another run, which is working in %s", folder)
        held = lock.acquire()
    with held:
        yield


def reuse(output: Path, key: str, others: Iterable[Path]) -> bool:
    """Whether `output` is finished, after copying one of `others` if that has the same key."""
    if recorded_key(output) == key:
        log.info("%s is up to date", output)
    elif twin := next((other for other in others if recorded_key(other) == key), None):
        with atomic(output) as scratch:
            shutil.copytree(twin, scratch)
        log.info("copied %s, which has the same settings and data", twin)
    return recorded_key(output) == key
