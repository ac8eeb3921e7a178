"""The arithmetic of each form of guide. It works on decimals for one flat, and on arrays for a whole sample."""

from decimal import Decimal
from typing import Any, Literal

Form = Literal["additive", "percent", "factors", "table"]
Unit = Literal["euro", "percent", "factor", "rent"]
Mode = Literal["half-up", "down", "up"]

SURCHARGE_UNITS: dict[Form, Unit] = {"additive": "euro", "percent": "percent", "factors": "factor", "table": "euro"}
DECIMALS: dict[Unit, int] = {"euro": 2, "percent": 1, "factor": 3, "rent": 2}
MOST_DECIMALS: dict[Unit, int] = DECIMALS | {"percent": 3, "factor": 6}  # brochures print more than we do


def decimals_of(value: Decimal, unit: Unit) -> int:
    """How many decimals show a value in full, and no fewer than is usual for its unit."""
    _, digits, exponent = value.as_tuple()
    zeros = len(digits) - len(bytes(digits).rstrip(b"\0"))
    return max(DECIMALS[unit], -int(exponent) - zeros if value else 0)


def applied(unit: Unit, value: Any, rent: Any, base: Any) -> Any:
    """The rent after one more table value. A percentage is one of `base`, and a "rent" stands for itself."""
    if unit == "percent":
        return rent + base * value / 100
    return rent + value if unit == "euro" else rent * value if unit == "factor" else value
