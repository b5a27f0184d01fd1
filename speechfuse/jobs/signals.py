"""Ctrl-C, SIGTERM and the warning of a time limit, as one exception that some work may put off."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

TIME_IS_UP = signal.SIGUSR1
received: list[int] = []


class Stopped(KeyboardInterrupt):
    @property
    def status(self) -> int:
        return 128 + (self.args[0] if self.args else signal.SIGTERM)


def check() -> None:
    """Raise `Stopped` if a signal has come. Only the main thread is interrupted by itself."""
    if received:
        raise Stopped(received[0])


def _note(number: int, _: Any) -> None:
    received.append(number)


def _interrupt(number: int, _: Any) -> None:
    received.append(number)
    check()


@contextmanager
def _handled(handler: Callable[[int, Any], None]) -> Iterator[None]:
    numbers = (signal.SIGINT, signal.SIGTERM, TIME_IS_UP) * (threading.current_thread() is threading.main_thread())
    before = {n: signal.signal(n, handler) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def stoppable() -> Iterator[None]:
    """In this block a signal raises `Stopped`, so that files and children are cleaned up."""
    try:
        with _handled(_interrupt):
            yield
    finally:
        received.clear()


@contextmanager
def deferred() -> Iterator[None]:
    """In this block a signal is only noted in `received`. It takes effect at the end."""
    with _handled(_note):
        yield
    check()
