"""The rent of one flat, from the printed tables alone, in decimal arithmetic."""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal, localcontext
from typing import TYPE_CHECKING, Literal

from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide.answers import looked_up, read_answers
from guidebuilder.guide.arithmetic import EXACT, Line, Reckoning, reckon
from guidebuilder.guide.forms import Unit, decimals_of
from guidebuilder.guide.labels import WORDS
from guidebuilder.guide.questions import Answer
from guidebuilder.guide.rounding import Money, Number, rounded
from guidebuilder.guide.tables import Cell, Table
from guidebuilder.records import Record
from guidebuilder.spelling import fold

if TYPE_CHECKING:
    from guidebuilder.guide.format import Guide

Kind = Literal["base", "surcharge", "placement", "sum", "lower", "upper"]
Cite = Callable[[Table, Cell], str]  # where the brochure prints a cell


class Step(Record):
    """One line of the sum. `features` are the questions that it hangs on, and `source` is the table to cite.

    A percentage is one `of` that amount in €/m². `change` is what the line adds and `carried` what the next line
    starts from, both with all their digits and after any rounding that the guide prescribes. A line without a
    `change` only counts towards the next line of kind "sum". `subtotal` is `carried` to the cent, for reading.
    """

    kind: Kind
    features: tuple[str, ...]
    label: str
    source: str
    amount: Number
    unit: Unit
    of: Decimal | None
    change: Decimal | None
    carried: Decimal
    subtotal: Money
    thin: bool


class Assessment(Record):
    """`thin` says that a value used is outside the qualified guide. `unpriced` were given and have no effect.

    `middle` is the rent before a guide's own placement within the span. `span_steps` lead from it to the two ends.
    """

    rent_per_m2: Money
    middle: Money
    lower: Money
    upper: Money
    area: Number
    monthly_rent: Money
    monthly_lower: Money
    monthly_upper: Money
    steps: tuple[Step, ...]
    span_steps: tuple[Step, Step]
    thin: bool
    unpriced: tuple[str, ...]
    synthetic: bool


def assess(guide: "Guide", given: Mapping[str, object], cite: Cite | None = None) -> Assessment:
    unpriced = {fold(name) for name in guide.unpriced}
    answers = read_answers(guide, {key: value for key, value in given.items() if fold(key) not in unpriced})
    read, area, cents = looked_up(guide, answers), Decimal(answers[guide.area]), guide.rounding.cents
    sums = reckon(guide, [_value(guide, table, read) for table in guide.all_tables])
    if not sums.usable:
        raise GuidebuilderError(
            f"The guide gives no usable rent for this combination of answers: its span would start at "
            f"{sums.lower.carried} €/m². Such a flat needs other evidence, such as comparable flats."
        )
    words = StepWriter(guide, cite)
    with localcontext(EXACT):
        *steps, lower, upper = (words.step(kind, line, read) for kind, line in lines_of(sums))
        return Assessment(
            rent_per_m2=sums.rent,
            middle=sums.middle,
            lower=sums.lower.carried,
            upper=sums.upper.carried,
            area=area,
            monthly_rent=cents(sums.rent * area),
            monthly_lower=cents(sums.lower.carried * area),
            monthly_upper=cents(sums.upper.carried * area),
            steps=tuple(steps),
            span_steps=(lower, upper),
            thin=any(step.thin for step in (*steps, lower, upper)),
            unpriced=tuple(key for key in given if fold(key) in unpriced),
            synthetic=guide.synthetic,
        )


def lines_of(sums: Reckoning) -> Iterator[tuple[Kind, Line]]:
    """Those of an assessment's `steps`, and then the two of its `span_steps`."""
    yield "base", sums.lines[0]
    yield from (("surcharge", line) for line in sums.lines[1:])
    yield from (("placement", line) for line in sums.placement)
    yield "lower", sums.lower
    yield "upper", sums.upper


def _value(guide: "Guide", table: Table, read: Mapping[str, Answer]) -> Decimal:
    cell = table.locate(read)
    if (value := table.at(cell)) is None:
        why = f" in {table.source}" if table.source else ", as too few such flats were surveyed"
        raise GuidebuilderError(
            f"The guide prints no value for {guide.labels.cell(table, cell)}{why}. "
            "This flat needs other evidence, such as comparable flats."
        )
    return value


class StepWriter:
    """Puts a guide's words to the lines of a sum."""

    def __init__(self, guide: "Guide", cite: Cite | None = None) -> None:
        self._guide, self._labels = guide, guide.labels
        self._cite: Cite = cite or (lambda table, _: guide.source(table))

    def step(self, kind: Kind, line: Line, read: Mapping[str, Answer]) -> Step:
        """`read` has what the line's table was `looked_up` with."""
        guide, table, words = self._guide, line.table, WORDS[self._guide.language]
        if table is None:
            label, source, thin = words[kind if kind == "placement" else line.unit], "", False
        else:
            cell, scores = table.locate(read), {n: Decimal(read[n]) for n in table.features if n in guide.tallies}
            label = " – ".join(filter(None, (table.title, self._labels.cell(table, cell, scores))))
            source, thin = self._cite(table, cell), cell in table.thin
        return Step(
            kind=kind if table else "sum",
            features=guide.asked_by(table) if table else (),
            label=label or words["all_flats"],
            source=source,
            amount=_in_full(line.amount, line.unit),
            unit=line.unit,
            of=None if line.of is None else _in_full(line.of),
            change=None if line.change is None else _in_full(line.change),
            carried=_in_full(line.carried),
            subtotal=guide.rounding.cents(line.carried),
            thin=thin,
        )


def _in_full(value: Decimal, unit: Unit = "euro") -> Decimal:
    return rounded(value, decimals_of(value, unit))
