"""A guide's tables: classes or choices along each axis, and an amount in each cell."""

from bisect import bisect_right
from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise
from math import prod
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PlainSerializer, WithJsonSchema, model_validator

from guidebuilder.guide.questions import Answer
from guidebuilder.records import Record


def cents(amount: Decimal | float) -> Decimal:
    """The guide's one rounding rule: to the cent, halves away from zero."""
    return Decimal(str(amount)).quantize(Decimal("0.01"), ROUND_HALF_UP) + 0  # adding 0 drops the sign of −0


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


class Table(Record):
    """The last axis runs along each row of `values`, and the axes before it count through the rows."""

    axes: tuple[Axis, ...] = Field(min_length=1)
    values: tuple[tuple[Money, ...], ...]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        rows, columns = prod(map(len, self.axes[:-1])), len(self.axes[-1])
        if len(self.values) != rows or any(len(row) != columns for row in self.values):
            raise ValueError(f"needs {rows} rows of {columns} values.")
        return self

    def locate(self, answers: Mapping[str, Answer]) -> tuple[int, ...]:
        """The position on each axis, for answers that the table is known to cover."""
        positions = tuple(axis.index(answers[axis.feature]) for axis in self.axes)
        assert None not in positions
        return tuple(position or 0 for position in positions)

    def at(self, positions: tuple[int, ...]) -> Decimal:
        row = 0
        for axis, position in zip(self.axes[:-1], positions, strict=False):
            row = row * len(axis) + position
        return self.values[row][positions[-1]]


class Span(Record):
    """What is added to the rent to give the ends of its span, and the share cut off at each end."""

    lower: Annotated[Money, Field(le=0)]
    upper: Annotated[Money, Field(ge=0)]
    trim: str = Field(pattern=r"^\d{1,6}/[1-9]\d{0,5}$")
