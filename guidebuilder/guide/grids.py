"""A guide's tables laid out in rows and columns, for the brochure and the terminal alike."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from guidebuilder.guide.format import Guide
from guidebuilder.guide.questions import Question
from guidebuilder.guide.tables import Axis, Cell, Table


@dataclass(frozen=True)
class Grid:
    """`title` names the group of flats that the grid is for, if the table has further axes."""

    table: Table
    title: str
    down: Question
    across: Question | None
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]


def grids(guide: Guide, table: Table, most_columns: int = 10) -> Iterator[Grid]:
    """The last axis runs across and the one before it down the side, but the base table's area never runs across."""
    questions = guide.features
    split = max(len(table.axes) - 2, table.features.index(guide.area) if table is guide.base else 0)
    leading, down, across = table.axes[:split], table.axes[split], table.axes[split + 1 :]

    def labels(axis: Axis) -> list[str]:
        return [guide.labels.position(axis, at, with_unit=False) for at in range(len(axis))]

    columns = list(zip(labels(across[0]), product(range(len(across[0]))), strict=True)) if across else [("", ())]
    for group in product(*(range(len(axis)) for axis in leading)):
        names = (f"{questions[a.feature].label}: {labels(a)[at]}" for a, at in zip(leading, group, strict=True))
        title = "; ".join(names)
        for start in range(0, len(columns), most_columns):
            shown = columns[start : start + most_columns]
            rows = [(label, [(*group, row, *at) for _, at in shown]) for row, label in enumerate(labels(down))]
            if any(table.at(cell) is not None for _, cells in rows for cell in cells):
                heads = questions[down.feature], questions[across[0].feature] if across else None
                yield Grid(table, title, *heads, [label for label, _ in shown], rows)


def has_span_in_cells(guide: Guide) -> bool:
    return guide.span.unit == "rent" and guide.span.lower.axes == guide.span.upper.axes == guide.base.axes


def field_number(label: str) -> int:
    """The 63 of "Zeile 63 – …", by which a list of fields is sorted; 0 for a field without a number."""
    numbered = re.match(r"\S+ ([0-9]{1,9}) – ", label)
    return int(numbered[1]) if numbered else 0
