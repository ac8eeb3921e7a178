"""Two guides' tables laid over each other, although their names, classes and axes may differ."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise, product
from math import prod

from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide import Axis, Choices, Classes, Guide, Question, Table
from guidebuilder.guide.labels import Labels
from guidebuilder.guide.tables import Cell
from guidebuilder.spelling import fold

MAX_CELLS = 200_000

# A point between two numbers: just below this one, or just above it.
Cut = tuple[Decimal, bool]


@dataclass(frozen=True)
class Piece:
    """An answer, or a class that lies within one class of either guide. `axis` has that alone."""

    order: int
    label: str
    axis: Axis
    start: Cut | None = None


def aligned(old: Guide, new: Guide) -> Guide:
    """The old guide in the new one's names. Questions and levels are matched by label, or else by name."""
    names = {old.area: new.area}
    for kind in (("flag",), ("category",), ("number", "year", "count")):
        theirs, ours = (
            {n: q.label for n, q in g.features.items() if q.kind in kind and n != g.area} for g in (old, new)
        )
        names |= _matched(theirs, ours, new.features)
    levels = {
        name: _matched(question.levels, other.levels, other.levels)
        for name, question in old.questions.items()
        if question.levels and (other := new.questions.get(names[name]))
    }

    def question(name: str, asked: Question) -> Question:
        renamed = {levels.get(name, {}).get(key, key): label for key, label in asked.levels.items()}
        return asked.model_copy(update={"levels": renamed})

    def axis(one: Axis) -> Axis:
        if isinstance(one, Classes):
            return one.model_copy(update={"feature": names[one.feature]})
        answers = tuple(levels.get(one.feature, {}).get(key, key) for key in one.answers)
        return Choices(feature=names[one.feature], answers=answers)

    def table(one: Table) -> Table:
        return one.model_copy(update={"axes": tuple(map(axis, one.axes))})

    changes = {
        "area": new.area,
        "questions": {names[name]: question(name, asked) for name, asked in old.questions.items()},
        "tallies": {
            names[name]: tally.model_copy(update={"points": {names[flag]: n for flag, n in tally.points.items()}})
            for name, tally in old.tallies.items()
        },
        "unpriced": {},
        "exclusive": tuple(tuple(names[name] for name in group) for group in old.exclusive),
        "base": table(old.base),
        "surcharges": tuple(map(table, old.surcharges)),
        "placement": tuple(map(table, old.placement)),
        "span": old.span.model_copy(update={"lower": table(old.span.lower), "upper": table(old.span.upper)}),
    }
    return old.model_copy(update=changes)


def _matched(old: Mapping[str, str], new: Mapping[str, str], taken: Mapping[str, object]) -> dict[str, str]:
    """The new key for each old one, given their labels. One without a partner gets a key that is not `taken`."""
    found: dict[str, str] = {}
    for parts in ((0, 1), (1,), (0,)):
        free = {tuple(fold(pair[at]) for at in parts): pair[0] for pair in new.items() if pair[0] not in found.values()}
        for pair in (pair for pair in old.items() if pair[0] not in found):
            if partner := free.pop(tuple(fold(pair[at]) for at in parts), None):
                found[pair[0]] = partner
    return {key: found.get(key) or key + " (old)" * (key in taken) for key in old}


class Overlay:
    """`old` has been `aligned` with `new`."""

    def __init__(self, old: Guide, new: Guide) -> None:
        self.guides = old, new
        self.questions = old.features | new.features

    def cells(self, features: Sequence[str], tables: Sequence[Sequence[Table]]) -> Iterator[dict[str, Piece]]:
        """Each combination of pieces. `tables` are those of the old guide and of the new one that cut them."""
        pieces = [self._pieces(name, tables) for name in features]
        if prod(map(len, pieces)) > MAX_CELLS:
            raise GuidebuilderError(
                f"Laid over each other, the tables have more than the limit of {MAX_CELLS:,} cells."
            )
        return (dict(zip(features, cell, strict=True)) for cell in product(*pieces))

    def locate(self, guide: Guide, table: Table, pieces: Mapping[str, Piece]) -> Cell | None:
        cell = []
        for axis in table.axes:
            piece = pieces[axis.feature]
            if isinstance(piece.axis, Choices):
                position = axis.index(piece.axis.answers[0])
            else:
                assert isinstance(axis, Classes)
                assert piece.start
                position = bisect_right(_cuts(guide, axis), piece.start) - 1
            if position is None or not 0 <= position < len(axis):
                return None
            cell.append(position)
        return tuple(cell)

    def _pieces(self, name: str, tables: Sequence[Sequence[Table]]) -> list[Piece]:
        pairs = zip(self.guides, tables, strict=True)
        axes = [(guide, a) for guide, own in pairs for table in own for a in table.axes if a.feature == name]
        if self.questions[name].choices:
            answers = ((g, key) for g, axis in reversed(axes) if isinstance(axis, Choices) for key in axis.answers)
            labels: dict[str, str] = {}
            for guide, key in answers:
                labels.setdefault(key, guide.labels.choice(name, key))
            return [Piece(at, labels[key], Choices(feature=name, answers=(key,))) for at, key in enumerate(labels)]
        classes = [(axis, _cuts(guide, axis)) for guide, axis in axes if isinstance(axis, Classes)]
        cuts = sorted({cut for _, own in classes for cut in own})
        steps = {guide.features[name].step for guide, _ in axes}
        step, words = steps.pop() if len(steps) == 1 else None, Labels(self.guides[1].language, self.questions)
        pieces: list[Piece] = []
        for low, high in pairwise(cuts):
            end, excluded = (high[0] - step, False) if step else (high[0], not high[1])
            axis = Classes(
                feature=name,
                starts=(low[0],),
                end=max(end, low[0]),
                strict=(low[0],) * low[1] + (end,) * excluded,
                open_start=low == cuts[0] and any(one.open_start and own[0] == low for one, own in classes),
                open_end=high == cuts[-1] and any(one.open_end and own[-1] == high for one, own in classes),
            )
            pieces.append(Piece(len(pieces), words.position(axis, 0), axis, low))
        return pieces


def _cuts(guide: Guide, axis: Classes) -> list[Cut]:
    """Where answers come in steps, "up to 1948" ends just below 1949."""
    cuts = [*((start, start in axis.strict) for start in axis.starts), (axis.end, axis.end not in axis.strict)]
    step = guide.features[axis.feature].step
    return [(number + step * above, False) for number, above in cuts] if step else cuts
