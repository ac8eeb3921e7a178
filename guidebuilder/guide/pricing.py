"""The rent of one flat, from the printed tables alone, in decimal arithmetic."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Literal

from guidebuilder.errors import GuidebuilderError, collecting, listing, quoted, refuse, suggestion
from guidebuilder.guide.labels import cell_label
from guidebuilder.guide.questions import YES, Answer
from guidebuilder.guide.tables import Classes, Money, Number, cents
from guidebuilder.records import Record
from guidebuilder.spelling import fold

if TYPE_CHECKING:
    from guidebuilder.guide.format import Guide


class Step(Record):
    kind: Literal["base", "surcharge"]
    features: tuple[str, ...]
    label: str
    amount: Money
    subtotal: Money


class Assessment(Record):
    rent_per_m2: Money
    lower: Money
    upper: Money
    area: Number
    monthly_rent: Money
    monthly_lower: Money
    monthly_upper: Money
    steps: tuple[Step, ...]
    synthetic: bool


def assess(guide: "Guide", given: Mapping[str, object]) -> Assessment:
    answers = _read_answers(guide, given)
    steps: list[Step] = []
    rent = Decimal(0)
    for table in guide.tables:
        positions = table.locate(answers)
        amount = table.at(positions)
        rent += amount
        steps.append(
            Step(
                kind="surcharge" if steps else "base",
                features=tuple(axis.feature for axis in table.axes),
                label=cell_label(guide.questions, table, positions),
                amount=amount,
                subtotal=rent,
            )
        )
    lower, upper = rent + guide.span.lower, rent + guide.span.upper
    if lower <= 0:
        raise GuidebuilderError(
            f"The guide gives no usable rent for this combination of answers: its span would start at "
            f"{lower} €/m². Such a flat needs other evidence, such as comparable flats."
        )
    area = Decimal(answers[guide.area])
    return Assessment(
        rent_per_m2=rent,
        lower=lower,
        upper=upper,
        area=area,
        monthly_rent=cents(rent * area),
        monthly_lower=cents(lower * area),
        monthly_upper=cents(upper * area),
        steps=tuple(steps),
        synthetic=guide.synthetic,
    )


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
    for axis in (axis for table in guide.tables for axis in table.axes):
        answer = answers.get(axis.feature)
        if isinstance(axis, Classes) and answer is not None and axis.index(answer) is None:
            question = guide.questions[axis.feature]
            covered = f"{axis.starts[0]:f} to {axis.end:f} {question.unit}".strip()
            yield (
                f"{axis.feature} ({question.label}): {answer} is outside the tables, which cover {covered}. "
                "The guide does not apply to this flat."
            )
