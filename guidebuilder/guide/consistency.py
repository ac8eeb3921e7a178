"""What must fit together in a guide before a flat can be priced from it."""

from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING

from guidebuilder.errors import quoted
from guidebuilder.guide.forms import MOST_DECIMALS, decimals_of
from guidebuilder.guide.tables import Choices, Classes, Table

if TYPE_CHECKING:
    from guidebuilder.guide.format import Guide


def inconsistencies(guide: "Guide") -> Iterator[str]:
    yield from _in_questions(guide)
    yield from _in_axes(guide)
    yield from _in_values(guide)
    if guide.valid_from and guide.valid_until and guide.valid_until < guide.valid_from:
        yield "valid_until lies before valid_from."
    if guide.update and guide.update.survey_date >= guide.reference_date:
        yield "update.survey_date must lie before reference_date, which is the date that the guide was adjusted to."


def _in_questions(guide: "Guide") -> Iterator[str]:
    kinds = {name: question.kind for name, question in guide.questions.items()}
    if kinds.get(guide.area) != "number" or guide.area not in guide.base.features:
        yield "area must name the question for the floor area, which is an axis of the base table."
    for name in (name for group in guide.exclusive for name in group if kinds.get(name) != "flag"):
        yield f"exclusive names {quoted(name)}, which is not a flag."
    for name, tally in guide.tallies.items():
        if name in kinds:
            yield f"{quoted(name)} is the name of both a question and a tally. Rename one."
        for flag in (flag for flag in tally.points if kinds.get(flag) != "flag"):
            yield f"the tally {quoted(name)} counts {quoted(flag)}, which is not a flag."


def _in_axes(guide: "Guide") -> Iterator[str]:
    features = guide.features
    for axis in guide.axes:
        listed = sorted(axis.answers) if isinstance(axis, Choices) else []
        if axis.feature not in features or listed != sorted(features[axis.feature].choices):
            yield f"the table for {quoted(axis.feature)} does not match a question and its answers."
        elif (tally := guide.tallies.get(axis.feature)) and None in map(axis.index, map(Decimal, tally.extremes)):
            least, most = tally.extremes
            yield f"a table for {quoted(axis.feature)} does not cover all its scores, from {least} to {most}."
    for name in guide.questions:
        axes = [axis for axis in guide.axes if axis.feature == name and isinstance(axis, Classes)]
        if axes and max(axis.starts[0] for axis in axes) > min(axis.end for axis in axes):
            yield f"no answer to {quoted(name)} lies in all of its tables."


def _in_values(guide: "Guide") -> Iterator[str]:
    for tables, units in (
        ([guide.base], ["rent"]),
        (guide.surcharges, ["euro", "percent", "factor"]),
        (guide.placement, ["percent"]),
        ([guide.span.lower, guide.span.upper], [guide.span.unit]),
    ):
        for table in tables:
            if table.unit not in units:
                yield f"{guide.source(table)} cannot have the unit {quoted(table.unit)}."
            if any(decimals_of(value, table.unit) > MOST_DECIMALS[table.unit] for value in _printed(table)):
                yield f"has a table in which a value has more than {MOST_DECIMALS[table.unit]} decimals."
    shares = [_printed(table) or [Decimal()] for table in guide.placement]
    if sum(map(min, shares)) < -100 or sum(map(max, shares)) > 100:
        yield "the placement can add up to more than 100 %, which would leave the span."


def _printed(table: Table) -> list[Decimal]:
    return [value for row in table.values for value in row if value is not None]
