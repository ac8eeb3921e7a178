"""A guide's tables: classes or choices along each axis, and an amount in each cell."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise, product
from math import prod
from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from guidebuilder.guide.forms import Unit
from guidebuilder.guide.questions import Answer
from guidebuilder.guide.rounding import Number
from guidebuilder.records import Record

MAX_AXES = 6


class Classes(Record):
    """Each class runs from its start to just under the next start; the last one includes `end`.

    A start that is listed in `strict` reads "over", so it belongs to the class before, and such an `end` reads
    "to under". `open_start` and `open_end` only change the words: the brochure prints no limit on that side.
    """

    feature: str
    starts: tuple[Number, ...] = Field(min_length=1)
    end: Number
    strict: tuple[Number, ...] = ()
    open_start: bool = False
    open_end: bool = False

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if any(a >= b for a, b in pairwise(self.starts)) or self.starts[-1] > self.end:
            raise ValueError("has class edges that do not ascend.")
        if not set(self.strict) <= {*self.starts, self.end}:
            raise ValueError("lists a number as strict that is not a class edge.")
        return self

    @classmethod
    def common(cls, axes: Sequence[Self]) -> Self:
        """One class of the answers that all these axes cover."""
        start, end = max(axis.starts[0] for axis in axes), min(axis.end for axis in axes)
        return cls(
            feature=axes[0].feature,
            starts=(start,),
            end=end,
            strict=tuple(edge for edge in (start, end) if any(axis.index(edge) is None for axis in axes)),
            open_start=all(axis.open_start for axis in axes),
            open_end=all(axis.open_end for axis in axes),
        )

    def __len__(self) -> int:
        return len(self.starts)

    def index(self, answer: Answer) -> int | None:
        if not isinstance(answer, Decimal) or not self.starts[0] <= answer <= self.end:
            return None
        if answer not in self.strict:
            return bisect_right(self.starts, answer) - 1
        return self.starts.index(answer) - 1 if answer in self.starts[1:] else None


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
    `names` gives a cell the words of the brochure's field that it is part of, where the axes do not say them.
    `source` is the table's place in the brochure. A Guide fills in a `unit` that is left out.
    """

    title: str = ""
    source: str = ""
    unit: Unit = "rent"
    axes: tuple[Axis, ...] = Field((), max_length=MAX_AXES)
    values: tuple[tuple[Number | None, ...], ...]
    thin: tuple[Cell, ...] = ()
    counts: tuple[tuple[int | None, ...], ...] | None = None
    names: tuple[tuple[str, ...], ...] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        *leading, columns = self.shape or (1,)
        for grid in filter(None, (self.values or [()], self.counts, self.names)):
            if len(grid) != prod(leading) or any(len(row) != columns for row in grid):
                raise ValueError(f"needs {prod(leading)} rows of {columns} values.")
        if self.thin and not set(self.thin) <= set(self.cells()):
            raise ValueError("marks a cell as thin that it does not have.")
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(axis.feature for axis in self.axes)

    @property
    def in_euros(self) -> bool:
        """Whether the values are €/m², which a price index scales."""
        return self.unit in ("rent", "euro")

    def with_default_unit(self, unit: Unit) -> Self:
        return self if "unit" in self.model_fields_set else self.model_copy(update={"unit": unit})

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

    def name(self, cell: Cell) -> str:
        row, column = self._place(cell)
        return self.names[row][column] if self.names else ""

    def _place(self, cell: Cell) -> tuple[int, int]:
        row = 0
        for axis, position in zip(self.axes[:-1], cell, strict=False):
            row = row * len(axis) + position
        return row, cell[-1] if cell else 0


class Span(Record):
    """What leads from the rent to the ends of its span, and the share of flats cut off at each end.

    Ends that are rents themselves get the flat's surcharges too, unless `fixed`.
    """

    unit: Literal["euro", "percent", "rent"]
    trim: str | None = Field(default=None, pattern=r"^\d{1,6}/[1-9]\d{0,5}$")
    fixed: bool = False
    lower: Table
    upper: Table

    @field_validator("lower", "upper")
    @classmethod
    def _with_unit(cls, table: Table, known: ValidationInfo) -> Table:
        return table.with_default_unit(known.data.get("unit", "rent"))
