"""Fields laid onto axes. Uneven fields are cut at each other's edges, which shows every gap and overlap."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from math import prod

from guidebuilder.errors import GuidebuilderError, refuse
from guidebuilder.guide.forms import Unit
from guidebuilder.guide.tables import MAX_AXES, Axis, Cell, Choices, Table
from guidebuilder.guide.typed.conditions import Cut, Feature, Interval
from guidebuilder.guide.typed.features import Features
from guidebuilder.guide.typed.fields import Conditions, Field
from guidebuilder.guide.typed.sheets import MAX_CELLS


class Grid:
    """The axes reach as far as the fields do, and at least over a stated range. `whole` ones cover every flat."""

    def __init__(self, features: Features, names: Sequence[str], fields: list[Field], whole: bool = False) -> None:
        if len(names) > MAX_AXES:
            raise GuidebuilderError(f"depends on more than {MAX_AXES} questions. Count them in a tally.")
        self._labels, self._fields = features.labels, fields
        self._features = [features[name] for name in names]
        self._cuts = {
            feature.name: _cuts(feature, fields, whole or feature.name in features.tallies)
            for feature in self._features
            if not feature.question.choices
        }
        self._places = {name: {cut: at for at, cut in enumerate(cuts)} for name, cuts in self._cuts.items()}
        self._shape = [len(f.question.choices) or len(self._cuts[f.name]) - 1 for f in self._features]
        if prod(self._shape) > MAX_CELLS:
            raise GuidebuilderError(f"has more than the limit of {MAX_CELLS:,} cells.")
        self._owners: dict[Cell, Field] = {}

    def fill(self, scope: Conditions = (), inside: Field | None = None, outside: Field | None = None) -> None:
        """Cells that no field has go to `inside` within the scope, where they are else gaps, and to `outside`."""
        # A field that overlaps claims no further cell, so gaps are looked for only afterwards.
        refuse([problem for field in self._fields for problem in self._claim(field)])
        within = set(product(*self._box(scope)))
        for cell in product(*map(range, self._shape)):
            if filler := inside if cell in within else outside:
                self._owners.setdefault(cell, filler)
        refuse(list(self._gaps(within)))
        for name, cuts in self._cuts.items():
            for low in (low for low, high in pairwise(cuts[:-1]) if low.number == high.number):
                raise GuidebuilderError(
                    f"{name} = {low.number} ends one class and starts another, or is a class by itself. If the guide "
                    "goes by whole numbers, add decimals = 0 to the question; otherwise word the classes alike."
                )

    def table(self, role: str, unit: Unit, title: str, source: str) -> Table:
        axes: list[Axis] = [
            f.classes(self._cuts[f.name])
            if f.name in self._cuts
            else Choices(feature=f.name, answers=f.question.choices)
            for f in self._features
        ]
        cells = list(product(*map(range, self._shape)))
        width = self._shape[-1] if self._shape else 1
        rows = [[self._owners[cell] for cell in cells[at : at + width]] for at in range(0, len(cells), width)]
        names = {id(field): name for field in self._fields if (name := self._name(field))}
        return Table(
            title=title,
            source=source,
            unit=unit,
            axes=tuple(axes),
            values=tuple(tuple(field.amounts[role].value for field in row) for row in rows),
            thin=tuple(cell for cell in cells if self._owners[cell].amounts[role].thin),
            names=tuple(tuple(names.get(id(field), "") for field in row) for row in rows) if names else None,
        )

    def _box(self, conditions: Conditions) -> list[Sequence[int]]:
        """The positions on each axis that meet the conditions."""
        box: list[Sequence[int]] = []
        for feature, size in zip(self._features, self._shape, strict=True):
            start, stop, allowed = 0, size, frozenset(feature.question.choices)
            for condition in (condition for name, condition in conditions if name == feature.name):
                if isinstance(condition, Interval):
                    low, high = (self._place(feature.name, cut) for cut in _clipped(feature, condition))
                    start, stop = max(start, low), min(stop, high)
                else:
                    allowed &= condition
            chosen = [at for at, answer in enumerate(feature.question.choices) if answer in allowed]
            box.append(chosen if feature.question.choices else range(start, stop))
        return box

    def _place(self, name: str, cut: Cut) -> int:
        cuts = self._cuts[name]
        return self._places[name][min(max(cut, cuts[0]), cuts[-1])]

    def _claim(self, field: Field) -> Iterator[str]:
        box = self._box(field.conditions)
        if not all(box):
            yield f"{field.place}: applies to no flat. Check it, and state the question's range if that is wider."
        for cell in product(*box):
            if (other := self._owners.setdefault(cell, field)) is not field:
                flats = self._words([[at] for at in cell])
                if other.place == field.place:
                    yield f"overlap: {field.place} has two values for {flats}. Check the classes above them."
                else:
                    yield f"overlap: {other.place} and {field.place} give two values for {flats}."
                return

    def _gaps(self, within: set[Cell]) -> Iterator[str]:
        """A class or answer without any value is named once, and not with each of its cells."""
        gaps = sorted(within - self._owners.keys())
        for axis in range(len(self._shape)):
            filled = {cell[axis] for cell in within & self._owners.keys()}
            for at in sorted({cell[axis] for cell in gaps} - filled):
                yield self._gap([[at] if other == axis else range(size) for other, size in enumerate(self._shape)])
            gaps = [cell for cell in gaps if cell[axis] in filled]
        yield from (self._gap([[at] for at in cell]) for cell in gaps)

    def _gap(self, box: list[Sequence[int]]) -> str:
        advice = 'Compare the whole row with the brochure, as a skipped value shifts the next. An empty field is "–".'
        for feature, positions in zip(self._features, box, strict=True):
            if len(positions) == 1 and (cuts := self._cuts.get(feature.name)) and not feature.question.step:
                width = (cuts[positions[0] + 1].number - cuts[positions[0]].number).normalize()
                if str(width) in ("1", "0.1", "0.01"):
                    advice = f"If the guide rounds this answer, add decimals = {-width.adjusted()} to its question."
        return f"gap: there is no value for {self._words(box)}. {advice}"

    def _name(self, field: Field) -> str:
        """The field's own words, where it has a name or is cut into several cells."""
        box = self._box(field.conditions)
        if not field.name and all(len(positions) == 1 for positions in box):
            return ""
        return " – ".join(filter(None, (field.name, self._words(box))))

    def _words(self, box: list[Sequence[int]]) -> str:
        parts = []
        for feature, positions, size in zip(self._features, box, self._shape, strict=True):
            if len(positions) == size > 1:
                continue
            if cuts := self._cuts.get(feature.name):
                text = self._labels.position(feature.classes([cuts[positions[0]], cuts[positions[-1] + 1]]), 0)
            else:
                text = ", ".join(self._labels.choice(feature.name, feature.question.choices[at]) for at in positions)
            parts.append(f"{feature.question.label}: {text}")
        return "; ".join(parts)


def _clipped(feature: Feature, interval: Interval) -> tuple[Cut, Cut]:
    least, most = feature.bounds
    return min(max(interval.low or least, least), most), max(min(interval.high or most, most), least)


def _cuts(feature: Feature, fields: list[Field], whole: bool) -> list[Cut]:
    conditions = (condition for field in fields for name, condition in field.conditions if name == feature.name)
    cuts = {cut for condition in conditions if isinstance(condition, Interval) for cut in _clipped(feature, condition)}
    return sorted(cuts | set(feature.bounds if whole or len(cuts) < 2 else filter(None, feature.stated)))
