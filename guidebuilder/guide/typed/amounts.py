"""A table's value as a brochure prints it: 7,12 €, −7 %, 1,043*, or a dash."""

import re
from decimal import Decimal
from typing import NamedTuple

from guidebuilder import spelling
from guidebuilder.errors import GuidebuilderError, quoted
from guidebuilder.guide.forms import MOST_DECIMALS, Unit, decimals_of
from guidebuilder.guide.typed.sheets import StoredNumber

_UNPRINTED = ("-", "--", "–", "—", "/", "k.a.", "k. a.", "leerfeld")
_EUROS = f"{spelling.UNITS['€/m²']}|{spelling.UNITS['€']}"
_SIGNS: dict[Unit, str] = {"rent": _EUROS, "euro": _EUROS, "percent": "%|prozent", "factor": "[x×]"}
_NOUNS: dict[Unit, str] = {
    "rent": "a rent in €/m²",
    "euro": "an amount in €/m²",
    "percent": "a percentage",
    "factor": "a factor",
}
# Our own limits. They catch a slipped decimal comma and a wrong unit.
PLAUSIBLE: dict[Unit, tuple[str, str]] = {
    "rent": ("2", "49.99"),
    "euro": ("-15", "15"),
    "percent": ("-100", "200"),
    "factor": ("0.2", "5"),
}


class Amount(NamedTuple):
    """A `value` of None is a field that the brochure leaves empty on purpose."""

    value: Decimal | None
    thin: bool = False


def read_amount(text: str, unit: Unit) -> Amount:
    """No value reaches a thousand, so a comma and a point both mark decimals."""
    folded = spelling.fold(text).replace("*", "").strip()
    if folded in _UNPRINTED:
        return Amount(None)
    sign = f"(?:{_SIGNS[unit]})?"
    number = re.fullmatch(f"{sign} ?(?:([-–−])|[+±])? ?([0-9]{{1,9}}(?:[.,][0-9]{{1,20}})?)(?:,[-–]+)? ?{sign}", folded)
    if not number:
        raise GuidebuilderError(f'{quoted(text)} is not {_NOUNS[unit]}. Type a number, or "–" for an empty field.')
    value = Decimal(number[2].replace(",", ".")) * (-1 if number[1] else 1)
    if unit == "percent" and isinstance(text, StoredNumber) and 0 < abs(value) < 1:
        raise GuidebuilderError(
            f"{text} can mean {value} % or {(100 * value).normalize():f} %, as a spreadsheet stores 7 % as 0.07. "
            "Type the percentages without the percent format, or save the sheet as CSV."
        )
    least, most = PLAUSIBLE[unit]
    if not Decimal(least) <= value <= Decimal(most):
        raise GuidebuilderError(
            f"{quoted(text)} is not plausible as {_NOUNS[unit]} ({least} to {most}). Check its comma and its unit."
        )
    if decimals_of(value, unit) > MOST_DECIMALS[unit]:
        raise GuidebuilderError(f"{quoted(text)} has more than {MOST_DECIMALS[unit]} decimals. Type it as printed.")
    return Amount(value, "*" in text)
