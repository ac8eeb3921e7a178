"""Imagined flats that a guide prices, for a worked example and for comparing editions."""

from collections.abc import Mapping
from decimal import Decimal

from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide import Assessment, Axis, Classes, Guide, Table
from guidebuilder.guide.answers import looked_up
from guidebuilder.guide.questions import NO, YES, Answer
from guidebuilder.guide.rounding import rounded
from guidebuilder.guide.tables import Cell

Flat = dict[str, Answer]

AREA, YEAR = Decimal(65), Decimal(1975)
_EXAMPLE_FLAGS, _STRIDE = 3, 4  # neighbouring flags tend to be of one kind


def attempt(guide: Guide, flat: Mapping[str, Answer]) -> Assessment | None:
    """Answers that the guide does not ask for are left aside. None is a refusal."""
    try:
        return guide.assess({name: flat[name] for name in guide.questions if name in flat})
    except GuidebuilderError:
        return None


def plain_flat(guide: Guide) -> Flat:
    """Of middling size and age, with no flag set, and otherwise with the answers that change the rent least."""
    flat: Flat = {}
    for name, question in guide.questions.items():
        axes = [(table, axis) for table in guide.all_tables for axis in table.axes if axis.feature == name]
        if question.kind == "flag":
            flat[name] = NO
        elif name == guide.area or question.kind == "year" or not axes:
            wish = AREA if name == guide.area else YEAR
            flat[name] = question.choices[0] if question.choices else within(guide.limits.get(name), wish)
        else:
            table, axis = axes[0]
            flat[name] = _answer(guide, axis, _mildest(table, axis), None)
    return flat


def example_flat(guide: Guide) -> Flat:
    """The plain flat, moved out of empty cells, and with a few flags set that raise its rent, but not most.

    Deductions, such as one for having no heating, would make it a rare flat.
    """
    flat = plain_flat(guide)
    for table in guide.all_tables * 2:
        flat = _into_printed(guide, table, flat)
    if not attempt(guide, flat):
        raise GuidebuilderError("No flat was found that this guide prices. Check its empty cells and its spans.")
    flags = [name for name, question in guide.questions.items() if question.kind == "flag"]
    spread = (name for start in range(_STRIDE) for name in flags[start::_STRIDE])
    for name in spread:
        before, after = attempt(guide, flat), attempt(guide, flat | {name: YES})
        if before and after and before.rent_per_m2 < after.rent_per_m2:
            flat[name] = YES
        if sum(flat[name] == YES for name in flags) >= min(_EXAMPLE_FLAGS, len(flags) // 2):
            break
    return flat


def within(axis: Classes | None, wish: Decimal, position: int = 0) -> Decimal:
    """The wish, or else a number near it in that class, a whole one if possible."""
    if axis is None:
        return wish
    first, last = axis.starts[position], (*axis.starts, axis.end)[position + 1]
    near = min(max(wish, first), last)
    candidates = (rounded(near, 0) + step for step in (0, 1, -1))
    return next((n for n in (*candidates, near) if axis.index(n) == position), (first + last) / 2)


def _answer(guide: Guide, axis: Axis, position: int, wish: Answer | None) -> Answer:
    if not isinstance(axis, Classes):
        return axis.answers[position]
    start = wish if isinstance(wish, Decimal) else axis.starts[position]
    return within(axis, within(guide.limits[axis.feature], start), position)


def _mildest(table: Table, axis: Axis) -> int:
    """The position whose values lie closest to no surcharge, or in a table of rents to their mean."""
    at = table.axes.index(axis)
    printed = [(cell[at], value) for cell in table.cells() if (value := table.at(cell)) is not None]
    means = {
        position: sum(values) / len(values)
        for position in range(len(axis))
        if (values := [float(value) for place, value in printed if place == position])
    }
    neutral = sum(means.values()) / max(len(means), 1) if table.unit == "rent" else table.unit == "factor"
    return min(means, key=lambda position: abs(means[position] - neutral), default=0)


def _into_printed(guide: Guide, table: Table, flat: Flat) -> Flat:
    read = looked_up(guide, flat)
    own = tuple(axis.index(read[axis.feature]) or 0 for axis in table.axes)

    def distance(cell: Cell) -> int:
        return sum(abs(a - b) for a, b in zip(cell, own, strict=True))

    nearest = min((cell for cell in table.cells() if table.at(cell) is not None), key=distance, default=own)
    moved = (pair for pair, at in zip(zip(table.axes, nearest, strict=True), own, strict=True) if pair[1] != at)
    return flat | {a.feature: _answer(guide, a, at, flat[a.feature]) for a, at in moved if a.feature in flat}
