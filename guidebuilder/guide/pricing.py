"""The rent of one flat, from the printed tables alone, in decimal arithmetic."""

from collections.abc import Iterator, Mapping
from decimal import Context, Decimal, localcontext
from typing import TYPE_CHECKING, Literal

from guidebuilder.errors import GuidebuilderError, collecting, listing, quoted, refuse, suggestion
from guidebuilder.guide.forms import DECIMALS, Unit, applied
from guidebuilder.guide.questions import YES, Answer
from guidebuilder.guide.tables import Classes, Money, Number, Table, cents, rounded
from guidebuilder.records import Record
from guidebuilder.spelling import fold

if TYPE_CHECKING:
    from guidebuilder.guide.format import Guide


class Step(Record):
    """`subtotal` is rounded for reading only. The rent is rounded once, at the end."""

    kind: Literal["base", "surcharge"]
    features: tuple[str, ...]
    label: str
    amount: Number
    unit: Unit
    subtotal: Money
    thin: bool


class Assessment(Record):
    """`thin` says that a value used is outside the qualified guide. `unpriced` were given and have no effect."""

    rent_per_m2: Money
    lower: Money
    upper: Money
    area: Number
    monthly_rent: Money
    monthly_lower: Money
    monthly_upper: Money
    steps: tuple[Step, ...]
    thin: bool
    unpriced: tuple[str, ...]
    synthetic: bool


def assess(guide: "Guide", given: Mapping[str, object]) -> Assessment:
    unpriced = {fold(name) for name in guide.unpriced}
    answers = _read_answers(guide, {key: value for key, value in given.items() if fold(key) not in unpriced})
    # Enough digits for the exact product of any number of factors.
    with localcontext(Context(prec=2000)):
        steps = tuple(_steps(guide, answers))
        rent, area = steps[-1].subtotal, Decimal(answers[guide.area])
        lower, upper = (
            cents(applied(guide.span.unit, _value(guide, table, answers), rent, rent))
            for table in (guide.span.lower, guide.span.upper)
        )
        if min(lower, rent, steps[0].amount) <= 0:
            raise GuidebuilderError(
                f"The guide gives no usable rent for this combination of answers: its span would start at "
                f"{lower} €/m². Such a flat needs other evidence, such as comparable flats."
            )
        return Assessment(
            rent_per_m2=rent,
            lower=lower,
            upper=upper,
            area=area,
            monthly_rent=cents(rent * area),
            monthly_lower=cents(lower * area),
            monthly_upper=cents(upper * area),
            steps=steps,
            thin=any(step.thin for step in steps),
            unpriced=tuple(key for key in given if fold(key) in unpriced),
            synthetic=guide.synthetic,
        )


def _steps(guide: "Guide", answers: Mapping[str, Answer]) -> Iterator[Step]:
    rent = base = _value(guide, guide.base, answers)
    for number, table in enumerate(guide.tables):
        unit, cell, value = guide.unit if number else "rent", table.locate(answers), _value(guide, table, answers)
        rent = applied(unit, value, rent, base)
        yield Step(
            kind="surcharge" if number else "base",
            features=tuple(axis.feature for axis in table.axes),
            label=guide.labels.cell(table, cell),
            amount=rounded(value, DECIMALS[unit]),
            unit=unit,
            subtotal=cents(rent),
            thin=cell in table.thin,
        )


def _value(guide: "Guide", table: Table, answers: Mapping[str, Answer]) -> Decimal:
    cell = table.locate(answers)
    if (value := table.at(cell)) is None:
        raise GuidebuilderError(
            f"The guide prints no value for {guide.labels.cell(table, cell)}, as too few such flats were "
            "surveyed. This flat needs other evidence, such as comparable flats."
        )
    return value


def _read_answers(guide: "Guide", given: Mapping[str, object]) -> dict[str, Answer]:
    problems: list[str] = []
    names = {fold(name): name for name in guide.questions}
    stated: dict[str, object] = {}
    for key, value in given.items():
        if (name := names.get(fold(key))) is None:
            problems.append(f"The guide has no feature {quoted(key)}. {suggestion(key, guide.questions)}")
        elif name in stated:
            problems.append(f"{name} is given twice. Give it once.")
        elif value is not None and str(value).strip():
            stated[name] = value
    answers: dict[str, Answer] = {}
    for name, question in guide.questions.items():
        if name not in stated:
            problems.append(f"{name} ({question.label}) is missing. Give {question.expected}.")
            continue
        with collecting(problems):
            answers[name] = question.read(name, stated[name])
    problems.extend(_outside_tables(guide, answers))
    for group in guide.exclusive:
        if len(both := [name for name in group if answers.get(name) == YES]) > 1:
            problems.append(f"{listing(both)} exclude each other. Answer yes to one of them at most.")
    refuse(problems)
    return answers


def _outside_tables(guide: "Guide", answers: Mapping[str, Answer]) -> Iterator[str]:
    for axis in guide.axes:
        answer = answers.get(axis.feature)
        if isinstance(axis, Classes) and answer is not None and axis.index(answer) is None:
            question = guide.questions[axis.feature]
            covered = f"{axis.starts[0]:f} to {axis.end:f} {question.unit}".strip()
            yield (
                f"{axis.feature} ({question.label}): {answer} is outside the tables, which cover {covered}. "
                "The guide does not apply to this flat."
            )
