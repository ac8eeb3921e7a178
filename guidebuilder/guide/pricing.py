"""The rent of one flat, from the printed tables alone, in decimal arithmetic."""

from collections.abc import Mapping
from decimal import Decimal, localcontext
from typing import TYPE_CHECKING, Literal

from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide.answers import as_looked_up, read_answers, scores
from guidebuilder.guide.arithmetic import EXACT, Line, reckon
from guidebuilder.guide.forms import Unit, decimals_of
from guidebuilder.guide.labels import WORDS
from guidebuilder.guide.questions import Answer
from guidebuilder.guide.rounding import Money, Number, rounded
from guidebuilder.guide.tables import Table
from guidebuilder.records import Record
from guidebuilder.spelling import fold

if TYPE_CHECKING:
    from guidebuilder.guide.format import Guide

Kind = Literal["base", "surcharge", "placement", "sum", "lower", "upper"]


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


def assess(guide: "Guide", given: Mapping[str, object]) -> Assessment:
    unpriced = {fold(name) for name in guide.unpriced}
    answers = read_answers(guide, {key: value for key, value in given.items() if fold(key) not in unpriced})
    flat, area, cents = _Flat(guide, answers), Decimal(answers[guide.area]), guide.rounding.cents
    sums = reckon(guide, [flat.value(table) for table in guide.all_tables])
    if not sums.usable:
        raise GuidebuilderError(
            f"The guide gives no usable rent for this combination of answers: its span would start at "
            f"{sums.lower.carried} €/m². Such a flat needs other evidence, such as comparable flats."
        )
    with localcontext(EXACT):
        steps = (
            flat.step("base", sums.lines[0]),
            *(flat.step("surcharge", line) for line in sums.lines[1:]),
            *(flat.step("placement", line) for line in sums.placement),
        )
        ends = flat.step("lower", sums.lower), flat.step("upper", sums.upper)
        return Assessment(
            rent_per_m2=sums.rent,
            middle=sums.middle,
            lower=sums.lower.carried,
            upper=sums.upper.carried,
            area=area,
            monthly_rent=cents(sums.rent * area),
            monthly_lower=cents(sums.lower.carried * area),
            monthly_upper=cents(sums.upper.carried * area),
            steps=steps,
            span_steps=ends,
            thin=any(step.thin for step in (*steps, *ends)),
            unpriced=tuple(key for key in given if fold(key) in unpriced),
            synthetic=guide.synthetic,
        )


class _Flat:
    """One flat's place in each table, and the words for it."""

    def __init__(self, guide: "Guide", answers: Mapping[str, Answer]) -> None:
        self._guide, self._labels, self._scores = guide, guide.labels, scores(guide, answers)
        self._answers = {name: as_looked_up(guide.questions[name], answer) for name, answer in answers.items()}
        self._answers |= self._scores

    def value(self, table: Table) -> Decimal:
        cell = table.locate(self._answers)
        if (value := table.at(cell)) is None:
            why = f" in {table.source}" if table.source else ", as too few such flats were surveyed"
            raise GuidebuilderError(
                f"The guide prints no value for {self._labels.cell(table, cell)}{why}. "
                "This flat needs other evidence, such as comparable flats."
            )
        return value

    def step(self, kind: Kind, line: Line) -> Step:
        guide, table, words = self._guide, line.table, WORDS[self._guide.language]
        if table is None:
            label, thin = words[kind if kind == "placement" else line.unit], False
        else:
            cell = table.locate(self._answers)
            label, thin = self._labels.cell(table, cell, self._scores), cell in table.thin
            label = " – ".join(filter(None, (table.title, label))) or words["all_flats"]
        return Step(
            kind=kind if table else "sum",
            features=guide.asked_by(table) if table else (),
            label=label,
            source=guide.source(table) if table else "",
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
