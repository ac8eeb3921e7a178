"""Ctrl-C ends the program at once, with its workers and without a traceback."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

INTERRUPTED = 130

_pressed = False


def stop_if_pressed() -> None:
    """Not a KeyboardInterrupt, which scikit-learn's networks take as a wish to go on with half a training."""
    if _pressed:
        raise SystemExit(INTERRUPTED)


def _press(*_: object) -> None:
    global _pressed
    _pressed = True
    stop_if_pressed()


@contextmanager
def ended_by_ctrl_c() -> Iterator[None]:
    """The work first unwinds, so that each writer takes back its file. Libraries may turn the exit into any error."""
    report = sys.unraisablehook

    def lost_in_a_finaliser(lost: "sys.UnraisableHookArgs") -> None:
        from threading import Timer

        if not _pressed:
            report(lost)
        elif lost.exc_type is SystemExit:
            Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()

    sys.unraisablehook = lost_in_a_finaliser
    signal.signal(signal.SIGINT, _press)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if _pressed:
            _leave()


def _leave() -> NoReturn:
    """Python's own exit would wait for each worker to finish its task."""
    from multiprocessing import active_children

    for worker in active_children():
        worker.terminate()
    with suppress(OSError):  # Ctrl-C also ends a program that reads our output
        sys.stdout.flush()
        print("\nStopped.", file=sys.stderr, flush=True)
    os._exit(INTERRUPTED)


@contextmanager
def errors_held_back() -> Iterator[int]:
    """What anyone writes to standard error meanwhile is shown afterwards. Gives the descriptor of the real one.

    Ctrl-C reaches the workers too, also while they start, and their tracebacks are then dropped.
    """
    from tempfile import TemporaryFile

    with os.fdopen(os.dup(2), "wb") as real, TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            yield real.fileno()
        finally:
            os.dup2(real.fileno(), 2)
            if not _pressed:
                held.seek(0)
                real.write(held.read())
