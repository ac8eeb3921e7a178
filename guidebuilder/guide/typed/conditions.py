"""The flats that a row, a column or an item is for, as a brochure words it: "40 bis unter 60 m²", "gut"."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from guidebuilder import spelling
from guidebuilder.errors import GuidebuilderError, quoted
from guidebuilder.guide.questions import Question
from guidebuilder.guide.tables import Classes


class Cut(NamedTuple):
    """A place between numbers: just below `number`, or just `above` it."""

    number: Decimal
    above: bool = False


class Interval(NamedTuple):
    """None is a side without a limit."""

    low: Cut | None = None
    high: Cut | None = None


Condition = Interval | frozenset[str]

FROM, OVER = "ab|von|mindestens|from|at least|>=|≥", "über|ueber|mehr als|nach|over|more than|after|>"
UNDER = "bis unter|unter|weniger als|vor|to under|under|less than|before|bis ?<|[-–] ?<|[-–] ?unter|<"
UP_TO = "bis einschliesslich|bis zu|bis|höchstens|up to|to|at most|<=|≤"
_MORE = "(?:und|oder|and|or) (?:mehr|später|grösser|neuer|more|later|over)"
_LESS = "(?:und|oder|and|or) (?:weniger|früher|kleiner|älter|less|earlier)"
_NUMBER = r"[-+−]?[0-9]+(?:[.,][0-9]+| [0-9]{3}\b)*"
_INTERVAL = re.compile(
    f"(?:(?:(?P<over>{OVER})|(?P<start>{FROM}))? ?(?P<low>{_NUMBER}) ?)?"
    f"(?:(?:(?P<under>{UNDER})|{UP_TO}|(?<=[0-9]) ?[-–—]) ?(?P<high>{_NUMBER})|(?P<more>{_MORE})|(?P<less>{_LESS}))?"
)
_ANY = ("alle", "beliebig", "all", "any")


@dataclass(frozen=True)
class Feature:
    """A question or a tally. `stated` is the range that the guide gives it, and `widest` closes open sides."""

    name: str
    question: Question
    stated: Interval
    widest: tuple[Cut, Cut]

    @property
    def bounds(self) -> tuple[Cut, Cut]:
        return self.stated.low or self.widest[0], self.stated.high or self.widest[1]

    def condition(self, text: str) -> Condition:
        question, everything = self.question, spelling.fold(text) in _ANY
        if not question.choices:
            return Interval() if everything else read_interval(self.name, question, text)
        if spelling.code(text) in spelling.level_index(question.levels):
            return frozenset([str(question.read(self.name, text))])
        parts = question.choices if everything else re.split(r"[,|/]| oder | und | or | and ", text)
        return frozenset(str(question.read(self.name, part.strip())) for part in parts)

    def classes(self, cuts: list[Cut]) -> Classes:
        """The classes between ascending cuts."""
        *starts, end = cuts
        step = self.question.step
        return Classes(
            feature=self.name,
            starts=tuple(cut.number for cut in starts),
            end=end.number - (step or 0),
            strict=(*(cut.number for cut in starts if cut.above), *[end.number] * (not step and not end.above)),
            open_start=not self.stated.low and starts[0] == self.widest[0],
            open_end=not self.stated.high and end == self.widest[1],
        )


def read_interval(name: str, question: Question, text: str) -> Interval:
    """Where answers come in steps, each cut lies just below the first answer of a class."""
    unit = rf"(?<=[0-9]){question.unit_pattern.removesuffix('$')}(?![a-z])"
    parts = _INTERVAL.fullmatch(re.sub(unit, "", spelling.fold(text)) if question.unit else spelling.fold(text))
    if not parts or not (parts["low"] or parts["high"]) or (parts["less"] and (parts["over"] or parts["start"])):
        raise GuidebuilderError(
            f'{name}: {quoted(text)} is not a class. Write it like "unter 40", "40 bis unter 60", "über 60 bis 80", '
            '"1919 bis 1948" or "ab 80".'
        )

    def cut(typed: str, above: bool) -> Cut:
        number, step = Decimal(question.read(name, typed)), question.step
        if abs(number) > 10**9 or (step and number % step):
            raise GuidebuilderError(f"{name}: {quoted(typed)} in {quoted(text)} is not an answer that a flat can have.")
        if question.kind == "year" and number < 1000:
            raise GuidebuilderError(f"{name}: {quoted(text)} needs its years with all four digits.")
        return Cut(number + step * above) if step else Cut(number, above)

    low = cut(parts["low"], bool(parts["over"])) if parts["low"] and not parts["less"] else None
    high = cut(parts["high"], not parts["under"]) if parts["high"] else None
    if not any(parts[word] for word in ("high", "over", "start", "more")):
        high = cut(parts["low"], True)
    if low and high and low >= high:
        raise GuidebuilderError(f"{name}: the class {quoted(text)} is out of order: it ends before it starts.")
    return Interval(low, high)
