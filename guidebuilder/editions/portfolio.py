"""The flats of one file, priced by two guides."""

from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from guidebuilder.casework.flats import Flats
from guidebuilder.casework.portfolio import price_flats
from guidebuilder.errors import quoted, refuse
from guidebuilder.guide import Guide
from guidebuilder.spelling import code, fold, level_index


def priced_twice(
    old: Guide, new: Guide, path: Path, sheet: str | None
) -> Iterator[tuple[int, Decimal | None, Decimal | None, str]]:
    """Each row's number, its old and its new rent per m², and why either is lacking."""
    before, after = Flats.read(old, path, sheet), Flats.read(new, path, sheet)
    refuse([f"{path}: {problem}" for problem in _ambiguous(old, new, after)])
    priced = price_flats(old, before.said), price_flats(new, after.said)
    rents = (one.figures["rent_per_m2"].per_row() for one in priced)
    errors = (one.errors.per_row() for one in priced)
    for row, first, second, *reasons in zip(after.cells.rows.tolist(), *rents, *errors, strict=True):
        sides = (f"{side}: {why}" for side, why in zip(("Old", "New"), reasons, strict=True) if why)
        yield row, first, second, " ".join(sides)


def _ambiguous(old: Guide, new: Guide, flats: Flats) -> Iterator[str]:
    """Where the levels were numbered anew, one code would make two different flats of a row."""
    earlier = {fold(word): asked for name, asked in old.questions.items() for word in (name, asked.label)}
    for name, question in new.questions.items():
        before = earlier.get(fold(name)) or earlier.get(fold(question.label))
        if not (before and before.levels and question.levels):
            continue
        sides = [(asked.levels, level_index(asked.levels)) for asked in (before, question)]
        for said in map(str, flats.said[name].values):
            was, now = (levels.get(index.get(code(said), "")) for levels, index in sides)
            if was and now and was != now and (was in question.levels.values() or now in before.levels.values()):
                yield (
                    f"{question.label} {quoted(said)} means {quoted(was)} in the old guide and {quoted(now)} in the "
                    "new one. Give the labels in that column."
                )
