"""Numbers and dates as the documents print them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from babel.dates import format_date
from babel.numbers import format_decimal

from guidebuilder import law
from guidebuilder.guide.forms import DECIMALS, Unit
from guidebuilder.report.wording import wording

_NONE = "–"


@dataclass(frozen=True)
class Formats:
    language: str

    def number(self, value: float | Decimal | None, digits: int = 2) -> str:
        if value is None:
            return _NONE
        rounded = Decimal(str(value)).quantize(Decimal(10) ** -digits, ROUND_HALF_UP) + 0
        return format_decimal(rounded, "#,##0" + "." * bool(digits) + "0" * digits, self.language).replace("-", "−")

    def signed(self, value: float | Decimal | None, digits: int = 2) -> str:
        text = self.number(value, digits)
        return f"+{text}" if float(value or 0) > 0 and text.strip("0,.") else text

    def plain(self, value: float | Decimal) -> str:
        """As many decimals as it has, and no separator in a year."""
        pattern = "0.######" if abs(float(value)) < 10_000 else "#,##0.######"
        return format_decimal(Decimal(str(value)), pattern, self.language).replace("-", "−")

    def amount(self, value: float | Decimal | None, unit: Unit) -> str:
        """A table's entry. The sign shows that it is added."""
        if value is None or unit in ("rent", "factor"):
            return self.number(value, DECIMALS[unit])
        return self.signed(value, DECIMALS[unit]) + "\u00a0%" * (unit == "percent")

    def count(self, value: int | None) -> str:
        return f"<\u00a0{law.MIN_PUBLIC_FLATS}" if value is None else self.number(value, 0)

    def percent(self, value: float | None, digits: int = 1) -> str:
        return _NONE if value is None else f"{self.number(100 * value, digits)}\u00a0%"

    def p_value(self, value: float) -> str:
        return f"<\u00a0{self.number(0.001, 3)}" if value < 0.001 else self.number(value, 3)

    def setting(self, value: object) -> str:
        """The value of a challenger's parameter."""
        if isinstance(value, list):
            return " + ".join(map(self.setting, value))
        if isinstance(value, int | float) and not isinstance(value, bool):
            return self.plain(value)
        return str(wording(self.language)["settings"].get(str(value), value))

    def day(self, value: date) -> str:
        return format_date(value, wording(self.language)["page"]["date"], self.language).replace(" ", "\u00a0")

    def provision(self, citation: str) -> str:
        """In English too it keeps its German form, by which courts find it."""
        return re.sub(r"(§|Abs\.|Satz|Art\.) ", "\\1\u00a0", citation)

    def filters(self) -> dict[str, Callable[..., Any]]:
        names = ("number", "signed", "amount", "plain", "count", "percent", "p_value", "setting", "day", "provision")
        return {name: getattr(self, name) for name in names}
