"""Numbers, with one decimal sign decided for a whole column."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from guidebuilder import spelling
from guidebuilder.arrays import Floats, Mask
from guidebuilder.survey.words import Fault, Words, matching

_SIGN_NAMES = {".": "point", ",": "comma"}


def parse_numbers(
    words: Words, answered: Mask, decimal: str | None, unit: str, setting: str
) -> tuple[Floats, list[Fault]]:
    text, faults = _without_units(words, answered, unit)
    written = answered & ~words.typed
    by_point = _read(text, answered, ".")
    readings = {".": by_point, ",": _read(text, written, ",")}
    fits = {sign: written & np.isfinite(values) for sign, values in readings.items()}
    only = {".": fits["."] & ~fits[","], ",": fits[","] & ~fits["."]}
    if decimal is None:
        rows = {sign: int(only[sign][words.which].sum()) for sign in only}
        decimal = max(rows, key=lambda sign: rows[sign])
        in_doubt = fits["."] & fits[","] & (readings["."] != readings[","])
        if not rows[decimal] and in_doubt.any():
            advice = f'Say which sign is the decimal one: {setting}.decimal = "," or ".".'
            faults.append(Fault(in_doubt, "can be read as thousands or as decimals", advice))
    other = "," if decimal == "." else "."
    faults.append(
        Fault(
            only[other],
            f"does not fit the column's decimal {_SIGN_NAMES[decimal]}",
            "Write all numbers of a column in one way.",
        )
    )
    values = np.where(words.typed, by_point, readings[decimal])
    faults.append(Fault(answered & ~np.isfinite(values) & ~only[other], "is not a number", ""))
    return values, faults


def _without_units(words: Words, answered: Mask, unit: str) -> tuple[pa.Array, list[Fault]]:
    """Drop a unit beside each number. It must be the expected one, or else the same throughout."""
    text = words.codes
    lettered = answered & ~matching(text, r"[-+0-9.,]*")
    if not lettered.any():
        return text, []
    patterns = dict(spelling.UNITS)
    if unit and unit not in patterns:
        patterns[unit] = re.escape(spelling.fold(unit))
    found = {name: lettered & matching(text, f"(?:{p})[^/]*[0-9–-]|.*[0-9–-] ?(?:{p})") for name, p in patterns.items()}
    usual = unit or max(found, key=lambda name: int(found[name].sum()))
    # A rent per m² is often typed with a plain euro sign.
    allowed = {usual, "€"} if usual == "€/m²" else {usual}
    faults = [
        Fault(cells, f"is in {name}, not in {usual}", "Check that the study names the right column.")
        for name, cells in found.items()
        if name not in allowed
    ]
    any_unit = "|".join(patterns.values())
    return pc.replace_substring_regex(text, f"^(?:{any_unit}) ?| ?(?:{any_unit})$", ""), faults


def _read(text: pa.Array, wanted: Mask, decimal: str) -> Floats:
    fits = wanted & matching(text, spelling.number_pattern(decimal))
    plain = text.filter(fits)
    for pattern, replacement in spelling.number_rewrites(decimal):
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    values = np.full(len(text), np.nan)
    values[fits] = np.asarray(pc.cast(plain, pa.float64()))
    return values
