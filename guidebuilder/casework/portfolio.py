"""Many flats at once. The single call's own functions do the work, once for each distinct answer and sum."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from guidebuilder.arrays import Indices, Mask
from guidebuilder.casework.coded import Coded, combinations
from guidebuilder.casework.sums import rents_and_spans
from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide import Guide, Question, Table
from guidebuilder.guide.answers import as_looked_up
from guidebuilder.guide.arithmetic import EXACT
from guidebuilder.guide.questions import YES, Answer

Said = Mapping[str, Coded]
"""For each question, what one would give the single call."""

FIGURES = ("rent_per_m2", "lower", "upper", "monthly_rent", "monthly_lower", "monthly_upper")


@dataclass(frozen=True)
class Portfolio:
    """One entry for each flat. A flat has either all `FIGURES` or an error; the other is None.

    `looked_up` is what the tables were read with, and `values` has a column for each of the guide's `all_tables`.
    """

    figures: dict[str, Coded]
    thin: Mask
    errors: Coded
    area: Coded
    looked_up: dict[str, Coded]
    values: list[Coded]

    @property
    def refused(self) -> Mask:
        return self.errors.test(bool)


def price_flats(guide: Guide, said: Said) -> Portfolio:
    count = len(said[guide.area].which)
    answers = {name: said[name].map(_reader(name, question)) for name, question in guide.questions.items()}
    looked_up = _looked_up(guide, answers)
    cells = [_cells(table, looked_up, count) for table in guide.all_tables]
    values = [_values(table, at) for table, at in zip(guide.all_tables, cells, strict=True)]
    faults = list(_faults(guide, said, looked_up))
    unread = np.any([fault >= 0 for fault in faults], axis=0)
    faults += [np.where(~unread & value.test(lambda v: v is None), value.which, -1) for value in values]
    fine = np.all([fault < 0 for fault in faults], axis=0)

    priced = rents_and_spans(guide, [value.at(fine) for value in values]).spread(fine)
    unusable = fine & priced.test(lambda rents: rents is None)
    fine &= ~unusable
    rents = [priced.map(lambda rents, at=at: rents and rents[at]).merged() for at in range(3)]
    area, cents = answers[guide.area].at(fine), guide.rounding.cents
    monthly = [Coded.join(EXACT.multiply, rent.at(fine), area).map(cents).spread(fine) for rent in rents]
    thin = [np.isin(at, _flat(table, table.thin)) for table, at in zip(guide.all_tables, cells, strict=True)]
    faults.append(np.where(unusable, priced.which, -1))
    return Portfolio(
        dict(zip(FIGURES, (*rents, *monthly), strict=True)),
        np.any(thin, axis=0) & fine,
        _reasons(guide, said, faults, ~fine),
        area.spread(fine),
        looked_up,
        values,
    )


def _reader(name: str, question: Question) -> Callable[[object], Answer | None]:
    def read(said: object) -> Answer | None:
        with suppress(GuidebuilderError):
            return question.read(name, said) if str(said).strip() else None
        return None

    return read


def _looked_up(guide: Guide, answers: Mapping[str, Coded]) -> dict[str, Coded]:
    found = {
        name: answers[name].map(lambda answer, asked=asked: answer and as_looked_up(asked, answer))
        for name, asked in guide.questions.items()
    }
    for name, tally in guide.tallies.items():
        score = sum(points * answers[flag].test(_is_yes) for flag, points in tally.points.items())
        distinct, which = np.unique(score, return_inverse=True)
        found[name] = Coded([Decimal(int(number)) for number in distinct], which)
    return found


def _is_yes(answer: object) -> bool:
    return answer == YES


def _cells(table: Table, looked_up: Mapping[str, Coded], count: int) -> Indices:
    """Each flat's cell, counted through the table. A flat outside it is refused anyway, and gets any."""
    cells = np.zeros(count, np.intp)
    for axis in table.axes:
        answers = looked_up[axis.feature]
        cells = cells * len(axis) + np.array([axis.index(answer) or 0 for answer in answers.values])[answers.which]
    return cells


def _flat(table: Table, cells: Sequence[tuple[int, ...]]) -> list[int]:
    return [int(np.ravel_multi_index(cell, table.shape)) if cell else 0 for cell in cells]


def _values(table: Table, cells: Indices) -> Coded:
    return Coded([value for row in table.values for value in row], cells)


def _faults(guide: Guide, said: Said, looked_up: Mapping[str, Coded]) -> Iterator[Indices]:
    """For each way in which answers can be wrong: −1, or a number that flats with the same fault share."""
    limits = guide.limits
    for name in guide.questions:
        wrong = looked_up[name].test(lambda answer: answer is None)
        if name in limits:
            wrong |= looked_up[name].test(lambda answer, covered=limits[name]: covered.index(answer) is None)
        yield np.where(wrong, said[name].which, -1)
    for group in guide.exclusive:
        ticks = [looked_up[name].test(_is_yes) for name in group]
        yield from (np.where(tick & (np.sum(ticks, axis=0) > 1), 0, -1) for tick in ticks)


def _reasons(guide: Guide, said: Said, faults: Sequence[Indices], refused: Mask) -> Coded:
    """What the single call says about one flat of each kind."""
    rows = np.flatnonzero(refused)
    first, which = combinations([fault[rows] + 1 for fault in faults])
    return Coded([_refusal(guide, said, row) for row in rows[first]], which).spread(refused)


def _refusal(guide: Guide, said: Said, row: int) -> str:
    try:
        guide.assess({name: column[row] for name, column in said.items()})
    except GuidebuilderError as error:
        return " ".join(error.problems)
    raise AssertionError("The single call prices a flat that the portfolio refuses.")
