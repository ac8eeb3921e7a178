"""What a guide asks about a flat, and how it reads the answers."""

import re
from decimal import Decimal
from typing import Literal

from pydantic import Field

from guidebuilder import spelling
from guidebuilder.errors import GuidebuilderError, listing, quoted
from guidebuilder.guide.forms import Mode
from guidebuilder.records import Record

Answer = Decimal | str
YES, NO = "yes", "no"
LONGEST_NUMBER = 100


class Question(Record):
    """With `decimals`, a number is rounded in the way of `rounding` before the tables are read."""

    kind: Literal["number", "year", "count", "flag", "category"]
    label: str
    unit: str = ""
    definition: str = ""
    levels: dict[str, str] = {}
    decimals: int | None = Field(default=None, ge=0, le=4)
    rounding: Mode = "half-up"

    @property
    def step(self) -> Decimal | None:
        """The distance from the end of one class to the start of the next, if answers come in steps."""
        decimals = 0 if self.kind in ("year", "count") else self.decimals
        return None if decimals is None else Decimal(10) ** -decimals

    @property
    def unit_pattern(self) -> str:
        """The unit as people type it after a number."""
        return f" ?(?:{spelling.UNITS.get(self.unit, re.escape(spelling.fold(self.unit)))})$"

    @property
    def choices(self) -> tuple[str, ...]:
        return (NO, YES) if self.kind == "flag" else tuple(self.levels)

    @property
    def expected(self) -> str:
        if self.kind == "flag":
            return "ja (yes) or nein (no)"
        if self.kind == "category":
            return self.listed_levels("or")
        number = f"a {'whole ' * (self.kind == 'count')}number{self.unit and ' in ' + self.unit}"
        return "a year" if self.kind == "year" else number

    def listed_levels(self, last: str) -> str:
        levels = (key if key == label else f"{key} ({label})" for key, label in self.levels.items())
        return listing(levels, 50, last=last)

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
        bare = re.sub(self.unit_pattern, "", spelling.fold(text)) if len(text) <= LONGEST_NUMBER else ""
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
        return next((number for number in readings if self.kind != "count" or number == int(number)), None)


class Tally(Record):
    """A whole number that is not asked for: the sum of the `points` of the flags that are answered with yes."""

    label: str
    definition: str = ""
    points: dict[str, int] = Field(min_length=1)

    @property
    def question(self) -> Question:
        return Question(kind="count", label=self.label, definition=self.definition)

    @property
    def extremes(self) -> tuple[int, int]:
        points = self.points.values()
        return sum(min(point, 0) for point in points), sum(max(point, 0) for point in points)
