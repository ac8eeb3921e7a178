"""Tables, JSON and progress in the terminal. Users' text is never read as markup or control codes."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from guidebuilder.errors import printable


def say(text: str = "") -> None:
    print(printable(text))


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
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress, TaskID

    tasks: dict[str, TaskID] = {}
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bars:

        def advance(task: str, done: int, total: int) -> None:
            if task not in tasks or done == 1:
                tasks[task] = bars.add_task(task, total=total)
            bars.update(tasks[task], completed=done, visible=done < total)

        yield advance
