"""Exact amounts, and the ways in which a guide rounds them."""

from decimal import ROUND_DOWN, ROUND_HALF_UP, ROUND_UP, Decimal
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainSerializer, WithJsonSchema, model_validator

from guidebuilder.guide.forms import Mode
from guidebuilder.records import Record

_MODES: dict[Mode, str] = {"half-up": ROUND_HALF_UP, "down": ROUND_DOWN, "up": ROUND_UP}


def rounded(amount: Decimal | float, decimals: int, mode: Mode = "half-up") -> Decimal:
    """Halves go away from zero, as everything does with "up"; "down" cuts off."""
    exact = amount if isinstance(amount, Decimal) else Decimal(str(amount))
    return exact.quantize(_last_place(decimals), _MODES[mode]) + 0  # adding 0 unsigns −0


@cache
def _last_place(decimals: int) -> Decimal:
    return Decimal(1).scaleb(-decimals)


def cents(amount: Decimal | float) -> Decimal:
    return rounded(amount, 2)


def json_number(value: Decimal) -> int | float:
    return int(value) if value == int(value) else float(value)


Number = Annotated[
    Decimal,
    Field(gt=-(10**12), lt=10**12),
    PlainSerializer(json_number, return_type=Any, when_used="json"),
    WithJsonSchema({"type": "number"}),
]
Money = Annotated[Number, Field(decimal_places=2), AfterValidator(cents)]


class Rounding(Record):
    """Where €/m² are rounded to the cent: at the `end`, after each `step`, or after the `sum` of neighbouring
    percentages or the product of neighbouring factors. That product itself is rounded to `factor_decimals`.
    """

    at: Literal["end", "step", "sum"] = "end"
    mode: Mode = "half-up"
    factor_decimals: int | None = Field(default=None, ge=1, le=6)

    @model_validator(mode="after")
    def _has_product(self) -> Self:
        if self.factor_decimals and self.at != "sum":
            raise ValueError('rounds the product of the factors, which needs at = "sum".')
        return self

    def cents(self, amount: Decimal) -> Decimal:
        return rounded(amount, 2, self.mode)
