"""How long work reports on itself, and where it must not be stopped."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum

Progress = Callable[[str, int, int], None]
"""Told what is being done, how many of its steps are finished, and how many there are. Each phase starts with 0."""


class Phase(StrEnum):
    READING = "Survey and sample"
    SIGNATURES = "Files and signatures"
    EVIDENCE = "Evidence"
    CHALLENGERS = "Challengers and forged rents"
    HELD_OUT = "Held-out flats"
    EXPLANATIONS = "Explanations"
    DOCUMENTS = "Documents"
    COMPARING = "Documents against the figures"


BENCHMARK = (Phase.CHALLENGERS, Phase.HELD_OUT, Phase.EXPLANATIONS)
BUILD = (Phase.READING, Phase.EVIDENCE, *BENCHMARK, Phase.DOCUMENTS)
VERIFY = (Phase.SIGNATURES, Phase.EVIDENCE, *BENCHMARK, Phase.COMPARING)


def silent(_task: str, _done: int, _total: int) -> None:
    pass


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C takes effect only after this block. Other threads than the main one never get it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = []
    earlier = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
        if pressed:
            signal.raise_signal(signal.SIGINT)
