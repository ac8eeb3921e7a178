"""How people write answers. The survey reader and the pricing of a flat share these rules."""

import re
import unicodedata
from collections.abc import Mapping

from guidebuilder.errors import GuidebuilderError

NO_ANSWER = "NA"

# What surveys write for no answer. They count as that only where the study says so; elsewhere they draw a refusal.
NO_ANSWER_WORDS = (
    *("k.A.", "k. A.", "kA", "keine Angabe", "weiß nicht", "weiß ich nicht", "verweigert", "unbekannt", "fehlend"),
    *("no answer", "don't know", "refused", "missing", "n/a", "#NV", "#N/A", "NaN", "NULL", "-", "–", "?", "."),
    *("-77", "-88", "-98", "-99", "-999", "-9999"),
)

# In a study, 42.000 is more likely a German 42 000 than 42.
THOUSANDS_POINT = r"(?<![\w.])[1-9][0-9]{0,2}\.[0-9][0-9]0(?![\w.])"

_YES = ("1", "ja", "j", "x", "wahr", "yes", "y", "true", "t", "vorhanden", "trifft zu", "genannt", "ausgewählt")
_NO = (
    "0",
    "nein",
    "n",
    "falsch",
    "no",
    "false",
    "f",
    "nicht vorhanden",
    "trifft nicht zu",
    "nicht genannt",
    "nicht gewählt",
)
FLAG_WORDS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)

# The patterns are run by Python's engine and by Arrow's, so they keep to what both know.
_GAP = " \u00a0\u202f\u2009'’"
UNITS = {
    "€/m²": r"(?:€|euro?)\s?(?:/|pro |je )\s?(?:m²|m2|qm)",
    "€": r"€|euro?",
    "m²": r"m²|m2|qm",
}


def number_pattern(decimal: str) -> str:
    """A number with this decimal sign, and the other sign or a gap between groups of three digits."""
    group = "," if decimal == "." else "."
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}{_GAP}][0-9]{{3}})+)"
    fraction = f"[{decimal}][0-9]+"
    return f"[-+−]?(?:{whole}(?:{fraction}|[{decimal}][-–]{{1,2}})?|{fraction})(?:[eE][-+]?[0-9]{{1,3}})?"


def number_rewrites(decimal: str) -> tuple[tuple[str, str], ...]:
    """Substitutions that turn a match of `number_pattern` into what `float` and `Decimal` read."""
    group = "," if decimal == "." else "."
    return (f"[{group}{_GAP}+]|[{decimal}][-–]+", ""), (",", "."), ("−", "-")


def decoded(content: bytes, source: str, advice: str = "Save it as UTF-8.") -> str:
    from charset_normalizer import from_bytes

    best = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if best is None or "\0" in (text := str(best)):
        raise GuidebuilderError(f"{source}: is not text in UTF-8, UTF-16 or Windows-1252. {advice}")
    return text


def fold(text: str) -> str:
    """Text without the differences that carry no meaning: case, padding and Unicode composition."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


_WHOLE_NUMBER = re.compile(r"(-?)0*([0-9]+)(?:[.,]0{1,2})?")


def code(text: str) -> str:
    """Like `fold`, for answers that may be codes: 2, 02 and 2,0 are the same one."""
    folded = fold(text)
    whole = _WHOLE_NUMBER.fullmatch(folded) if len(folded) < 40 else None
    return whole[1] + whole[2] if whole else folded


def level_index(levels: Mapping[str, str]) -> dict[str, str]:
    """Finds a level by the `code` of its key or of its label."""
    return {code(label): key for key, label in levels.items()} | {code(key): key for key in levels}
