"""The process's memory: keeping what torch frees, and making do when a GPU has too little."""

import ctypes
import gc
import platform
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT_BYTES = 1 << 30


def keep_freed_memory() -> None:
    """glibc gives each large block back to the kernel, and the next tensor pays a page fault for every 4 kB."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, _KEPT_BYTES)


def release_models() -> None:
    """Free the models that are done with, whose modules refer to each other, and give their GPU memory back."""
    gc.collect()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()


def in_halves(work: Callable[[Sequence[T]], Sequence[R]], batch: Sequence[T]) -> list[R]:
    """`work` gives a result per item. If the GPU runs out of memory, it gets the batch in smaller parts."""
    import torch

    try:
        return list(work(batch))
    except torch.OutOfMemoryError:
        if len(batch) == 1:
            raise
    # Only outside the handler are the failed attempt's tensors freed.
    return [*in_halves(work, batch[: len(batch) // 2]), *in_halves(work, batch[len(batch) // 2 :])]
