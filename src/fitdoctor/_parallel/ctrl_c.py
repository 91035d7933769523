"""Ctrl-C as a request that the runner answers where it is safe to."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

ECHO_SECONDS = 1.0  # a launcher may pass on a signal that we got from the terminal too


class CtrlC:
    """While `deferred`, the first press is only noted. A second one always raises.

    It is noted in any case, since scikit-learn's networks swallow KeyboardInterrupt and return half trained.
    """

    def __init__(self) -> None:
        self.pressed = False
        self.deferred = False
        self._first_at = math.inf

    @contextmanager
    def watched(self) -> Iterator[None]:
        previous = signal.getsignal(signal.SIGINT)
        if not callable(previous) or threading.current_thread() is not threading.main_thread():
            yield
            return

        def note(number: int, frame: FrameType | None) -> None:
            try:
                previous(number, frame)  # a program with a handler of its own decides whether to stop
            except KeyboardInterrupt:
                echo, now = self.pressed, time.monotonic()
                self.pressed, self._first_at = True, min(self._first_at, now)
                if now - self._first_at > ECHO_SECONDS or not (self.deferred or echo):
                    raise

        signal.signal(signal.SIGINT, note)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)

    @contextmanager
    def deferring(self, deferred: bool) -> Iterator[None]:
        before, self.deferred = self.deferred, deferred
        try:
            yield
        finally:
            self.deferred = before
