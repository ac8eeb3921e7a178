"""What a guide asks about a flat, and how it reads the answers."""

import re
from decimal import Decimal
from typing import Literal

from guidebuilder import spelling
from guidebuilder.errors import GuidebuilderError, listing, quoted
from guidebuilder.records import Record

Answer = Decimal | str
YES, NO = "yes", "no"


class Question(Record):
    kind: Literal["number", "year", "flag", "category"]
    label: str
    unit: str = ""
    definition: str = ""
    levels: dict[str, str] = {}

    @property
    def choices(self) -> tuple[str, ...]:
        return (NO, YES) if self.kind == "flag" else tuple(self.levels)

    @property
    def expected(self) -> str:
        if self.kind == "flag":
            return "1 (yes) or 0 (no)"
        if self.kind == "category":
            return listing((f"{key} ({label})" for key, label in self.levels.items()), 50, last="or")
        return "a year" if self.kind == "year" else f"a number{self.unit and ' in ' + self.unit}"

    def read(self, name: str, given: object) -> Answer:
        text = str(given)
        answer: Answer | None
        if self.kind == "flag":
            answer = {True: YES, False: NO, None: None}[spelling.FLAG_WORDS.get(spelling.code(text))]
        elif self.kind == "category":
            answer = spelling.level_index(self.levels).get(spelling.code(text))
        else:
            # A program's number has a decimal point; only typed text can be ambiguous.
            answer = self._number(name, text, ".," if isinstance(given, str) else ".")
        if answer is None:
            raise GuidebuilderError(f"{name}: {quoted(text)} is not an answer. Give {self.expected}.")
        return answer

    def _number(self, name: str, text: str, decimal_signs: str) -> Decimal | None:
        unit = spelling.UNITS.get(self.unit, re.escape(spelling.fold(self.unit)))
        bare = re.sub(f" ?(?:{unit})$", "", spelling.fold(text[:100]))
        readings = set()
        for sign in decimal_signs:
            if re.fullmatch(spelling.number_pattern(sign), bare):
                plain = bare
                for pattern, replacement in spelling.number_rewrites(sign):
                    plain = re.sub(pattern, replacement, plain)
                readings.add(Decimal(plain))
        if len(readings) > 1:
            raise GuidebuilderError(
                f"{name}: {quoted(text)} can mean {listing(sorted(readings), last='or')}. "
                "Leave out the thousands separator, or add a zero to the decimals."
            )
        return readings.pop() if readings else None
