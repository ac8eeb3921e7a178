"""A guide's tables: classes or choices along each axis, and an amount in each cell."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise, product
from math import prod
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PlainSerializer, WithJsonSchema, model_validator

from guidebuilder.guide.questions import Answer
from guidebuilder.records import Record


def rounded(amount: Decimal | float, decimals: int) -> Decimal:
    """The guide's one rounding rule: halves go away from zero."""
    return Decimal(str(amount)).quantize(Decimal(10) ** -decimals, ROUND_HALF_UP) + 0  # adding 0 unsigns −0


def cents(amount: Decimal | float) -> Decimal:
    return rounded(amount, 2)


Number = Annotated[
    Decimal,
    Field(gt=-(10**12), lt=10**12),
    PlainSerializer(lambda value: int(value) if value == int(value) else float(value), when_used="json"),
    WithJsonSchema({"type": "number"}),
]
Money = Annotated[Number, Field(decimal_places=2), AfterValidator(cents)]


class Classes(Record):
    """Each class runs from its start to just under the next start; the last one includes `end`."""

    feature: str
    starts: tuple[Number, ...] = Field(min_length=1)
    end: Number

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if any(a >= b for a, b in pairwise(self.starts)) or self.starts[-1] > self.end:
            raise ValueError("has class edges that do not ascend.")
        return self

    def __len__(self) -> int:
        return len(self.starts)

    def index(self, answer: Answer) -> int | None:
        inside = isinstance(answer, Decimal) and self.starts[0] <= answer <= self.end
        return bisect_right(self.starts, Decimal(answer)) - 1 if inside else None


class Choices(Record):
    feature: str
    answers: tuple[str, ...] = Field(min_length=1)

    def __len__(self) -> int:
        return len(self.answers)

    def index(self, answer: Answer) -> int | None:
        return self.answers.index(answer) if answer in self.answers else None


Axis = Classes | Choices


Cell = tuple[int, ...]


class Table(Record):
    """The last axis runs along each row of `values`, and the axes before it count through the rows.

    `None` is a cell that is not printed. `thin` lists the cells, by their position on each axis, that rest on
    too little to be part of a qualified guide (§ 8 Abs. 3 MsV). `counts` gives the table method's flats per cell.
    """

    axes: tuple[Axis, ...] = Field((), max_length=6)
    values: tuple[tuple[Number | None, ...], ...]
    thin: tuple[Cell, ...] = ()
    counts: tuple[tuple[int | None, ...], ...] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        *leading, columns = self.shape or (1,)
        for grid in filter(None, (self.values or [()], self.counts)):
            if len(grid) != prod(leading) or any(len(row) != columns for row in grid):
                raise ValueError(f"needs {prod(leading)} rows of {columns} values.")
        if self.thin and not set(self.thin) <= set(self.cells()):
            raise ValueError("marks a cell as thin that it does not have.")
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    def cells(self) -> Iterator[Cell]:
        return product(*map(range, self.shape))

    def locate(self, answers: Mapping[str, Answer]) -> Cell:
        """The position on each axis, for answers that the table is known to cover."""
        positions = tuple(axis.index(answers[axis.feature]) for axis in self.axes)
        assert None not in positions
        return tuple(position or 0 for position in positions)

    def at(self, cell: Cell) -> Decimal | None:
        row, column = self._place(cell)
        return self.values[row][column]

    def count(self, cell: Cell) -> int | None:
        row, column = self._place(cell)
        return self.counts[row][column] if self.counts else None

    def _place(self, cell: Cell) -> tuple[int, int]:
        row = 0
        for axis, position in zip(self.axes[:-1], cell, strict=False):
            row = row * len(axis) + position
        return row, cell[-1] if cell else 0


class Span(Record):
    """What leads from the rent to the ends of its span, and the share of flats cut off at each end."""

    unit: Literal["euro", "percent", "rent"]
    trim: str = Field(pattern=r"^\d{1,6}/[1-9]\d{0,5}$")
    lower: Table
    upper: Table
