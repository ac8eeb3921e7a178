"""Tables, JSON and progress in the terminal. Users' text is never read as markup or control codes."""

import json
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from guidebuilder.cli.interruption import errors_held_back, stop_if_pressed
from guidebuilder.errors import GuidebuilderError, printable
from guidebuilder.progress import Progress


def say(text: str = "") -> None:
    print(printable(text))


def refusal_text(error: GuidebuilderError) -> str:
    count = len(error.problems)
    return f"{count} problems:\n\n" * (count > 1) + "\n\n".join(map(printable, error.problems))


def say_if_synthetic(synthetic: bool) -> None:
    if synthetic:
        say("SYNTHETIC DATA: an invented example, not a real rental guide.\n")


def print_json(**parts: Any) -> None:
    print(json.dumps(parts, indent=1, default=lambda record: record.model_dump(mode="json")))


def print_table(title: str, heads: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    """Never wrapped or cut to the window's width, as that could hide a digit."""
    lines = [[str(cell).replace("\n", " ") for cell in row] for row in (heads, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    say(title)
    for line in lines:
        cells = (
            cell.ljust(width) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        say(f"  {'  '.join(cells)}".rstrip())
    say()


@contextmanager
def progress_bars(*plan: str) -> Iterator[Progress]:
    """Around all long work. `plan` has the phases to come, for the time left. Only a terminal shows anything."""
    from rich.console import Console
    from rich.live import Live

    from guidebuilder.cli.bars import Bars

    bars, shown = Bars(plan), sys.stderr.isatty()

    def advance(phase: str, done: int, total: int) -> None:
        stop_if_pressed()  # in case a library swallowed it, so that nothing is written after Ctrl-C
        bars.advance(phase, done, total, time.monotonic())

    with (
        errors_held_back() as real,
        open(real, "w", encoding=sys.stderr.encoding, closefd=False) as terminal,
        Live(bars, console=Console(file=terminal), transient=True, redirect_stdout=False, redirect_stderr=False)
        if shown
        else nullcontext(),
    ):
        yield advance
