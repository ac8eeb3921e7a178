"""What changed between two guides: by cell, by surcharge and for typical flats."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from itertools import product
from operator import itemgetter
from pathlib import Path
from typing import Literal, Self

from guidebuilder.editions.overlay import Overlay, Piece, aligned
from guidebuilder.editions.typical import attempt, example_flat, plain_flat, within
from guidebuilder.errors import listing, quoted
from guidebuilder.guide import Classes, Guide, Table
from guidebuilder.guide.forms import Unit, applied
from guidebuilder.guide.labels import WORDS, Language
from guidebuilder.guide.questions import NO, Answer
from guidebuilder.guide.tables import Number, cents, rounded
from guidebuilder.records import Record

_AREAS, _YEARS = (35, 65, 100), (1910, 1975, 2015)


class Value(Record):
    """`euros` is what a surcharge adds to the base rent of its guide's example flat."""

    amount: Number
    unit: Unit
    euros: Number | None = None


class Change(Record):
    """A side is None where its guide has no value. `change` needs one unit on both, and `percent` two rents.

    `place` has the class or answer for each feature, and `order` its position among them. `refusal` says
    why a flat from a file has no rent.
    """

    label: str
    place: dict[str, str] = {}
    order: tuple[int, ...] = ()
    old: Value | None
    new: Value | None
    change: Number | None
    percent: Number | None
    refusal: str = ""

    @classmethod
    def of(cls, label: str, old: Value | None, new: Value | None, pieces: Mapping[str, Piece] = {}) -> Self:
        change = percent = None
        if old and new and old.unit == new.unit:
            change = new.amount - old.amount
            percent = rounded(100 * change / old.amount, 2) if old.unit == "rent" and old.amount else None
        place, order = {name: one.label for name, one in pieces.items()}, tuple(one.order for one in pieces.values())
        return cls(label=label, place=place, order=order, old=old, new=new, change=change, percent=percent)

    @classmethod
    def of_rents(cls, label: str, old: Decimal | None, new: Decimal | None, pieces: Mapping[str, Piece] = {}) -> Self:
        first, second = (None if rent is None else Value(amount=rent, unit="rent") for rent in (old, new))
        return cls.of(label, first, second, pieces)

    @property
    def differs(self) -> bool:
        return self.change != 0 and bool(self.old or self.new)


class Edition(Record):
    municipality: str
    reference_date: date
    synthetic: bool
    digest: str

    @classmethod
    def of(cls, guide: Guide) -> Self:
        return cls(**{name: getattr(guide, name) for name in cls.model_fields})


class Comparison(Record):
    """`cells_show` "base" values if both base tables have the same features, and else a plain flat's whole "rent".

    `axes` has the labels of the cells' features, the area first. `notes` are changes that no table shows.
    """

    old: Edition
    new: Edition
    language: Language
    notes: tuple[str, ...]
    cells_show: Literal["base", "rent"]
    axes: dict[str, str]
    cells: tuple[Change, ...]
    surcharges: tuple[Change, ...]
    placement: tuple[Change, ...]
    lower: tuple[Change, ...]
    upper: tuple[Change, ...]
    flats_from: Literal["typical", "file"]
    flats: tuple[Change, ...]

    @property
    def synthetic(self) -> bool:
        return self.old.synthetic or self.new.synthetic

    def pivot(self) -> tuple[list[str], list[str], dict[tuple[str, str], Change]]:
        """The area's classes, the combinations of the other features, and the cell for a pair of them."""
        area, *rest = self.axes
        cells = {(cell.place[area], " / ".join(cell.place[name] for name in rest)): cell for cell in self.cells}
        columns = sorted({column: cell.order[1:] for (_, column), cell in cells.items()}.items(), key=itemgetter(1))
        return [*dict.fromkeys(row for row, _ in cells)], [column for column, _ in columns], cells


def compare(
    old: Guide | str | Path, new: Guide | str | Path, flats: str | Path | None = None, sheet: str | None = None
) -> Comparison:
    """Any two guides. The file `flats`, as for a portfolio, takes the place of typical flats."""
    first, second = (guide if isinstance(guide, Guide) else Guide.load(guide) for guide in (old, new))
    pair = _Pair(aligned(first, second), second)
    before, alike = pair.guides[0], set(pair.guides[0].base.features) == set(second.base.features)
    features = list(dict.fromkeys((second.area, *second.base.features, *before.base.features)))
    return Comparison(
        old=Edition.of(first),
        new=Edition.of(second),
        language=second.language,
        notes=tuple(_notes(before, second)),
        cells_show="base" if alike else "rent",
        axes={name: pair.questions[name].label for name in features},
        cells=tuple(pair.tables(before.base, second.base) if alike else pair.rents(features)),
        surcharges=tuple(pair.lists(before.surcharges, second.surcharges)),
        placement=tuple(pair.lists(before.placement, second.placement)),
        lower=tuple(pair.tables(before.span.lower, second.span.lower)),
        upper=tuple(pair.tables(before.span.upper, second.span.upper)),
        flats_from="file" if flats else "typical",
        flats=tuple(_given_flats(first, second, Path(flats), sheet) if flats else pair.typical_flats()),
    )


def _given_flats(old: Guide, new: Guide, path: Path, sheet: str | None) -> Iterator[Change]:
    from guidebuilder.editions.portfolio import priced_twice

    word = {"de": "Zeile", "en": "Row"}[new.language]
    for row, before, after, refusal in priced_twice(old, new, path, sheet):
        yield Change.of_rents(f"{word} {row}", before, after).model_copy(update={"refusal": refusal})


class _Pair(Overlay):
    def __init__(self, old: Guide, new: Guide) -> None:
        super().__init__(old, new)
        self._bases = [guide.assess(example_flat(guide)).steps[0].amount for guide in self.guides]
        # Both flats have the same answers, unless the guides share none to a question.
        flat = plain_flat(old) | plain_flat(new)
        self._plain = [dict(flat), flat]
        for name in old.questions.keys() & new.questions.keys():
            if (choices := old.questions[name].choices) and flat[name] not in choices:
                shared = [key for key in new.questions[name].choices if key in choices]
                self._plain[0][name] = shared[0] if shared else plain_flat(old)[name]
                flat[name] = shared[0] if shared else flat[name]

    def lists(self, old: Sequence[Table], new: Sequence[Table]) -> Iterator[Change]:
        """Tables are partners if they have the same features; several such go in their order."""
        before, after = _by_features(old), _by_features(new)
        for key in after | before:
            yield from self.tables(before.get(key), after.get(key))

    def tables(self, old: Table | None, new: Table | None) -> Iterator[Change]:
        """A field that both guides name, and the overlay cuts up, is listed once."""
        sides, seen = (old, new), set()
        is_base = new is self.guides[1].base
        own = (name for table in (new, old) if table for name in table.features)
        features = list(dict.fromkeys((*[self.guides[1].area] * is_base, *own)))
        for pieces in self.cells(features, [[table] if table else [] for table in sides]):
            values, names = [], set()
            for guide, table, base in zip(self.guides, sides, self._bases, strict=True):
                cell = self.locate(guide, table, pieces) if table else None
                amount = table.at(cell) if table and cell is not None else None
                values.append(_value(guide, table, amount, base) if table and amount is not None else None)
                names |= {table.name(cell) if cell is not None else ""} if table else set()
            label = (names.pop() if len(names) == 1 and not is_base else "") or self._label(pieces)
            idle = all(value is None or value.amount == (value.unit == "factor") for value in values)
            unset = any(piece.axis.index(NO) == 0 for piece in pieces.values() if piece.start is None)
            if any(values) and not (idle and (unset or len(features) > 1)) and label not in seen:
                seen.add(label)
                yield Change.of(label, values[0], values[1], pieces)

    def rents(self, features: Sequence[str]) -> Iterator[Change]:
        for pieces in self.cells(features, [guide.tables for guide in self.guides]):
            flat = {name: self._answer(name, piece) for name, piece in pieces.items()}
            if any(rents := self._rents(flat)):
                yield Change.of_rents(self._label(pieces), rents[0], rents[1], pieces)

    def typical_flats(self) -> Iterator[Change]:
        """Small, middling and large, of three ages, and otherwise plain."""
        new = self.guides[1]
        years = [name for name in new.limits if new.questions[name].kind == "year"]
        wishes = {new.area: _AREAS} | dict.fromkeys(years[:1], _YEARS)
        options = [dict.fromkeys(within(new.limits[n], Decimal(w)) for w in own) for n, own in wishes.items()]
        for answers in product(*options):
            flat = dict(zip(wishes, answers, strict=True))
            label = "; ".join(f"{new.questions[n].label}: {flat[n]:f} {new.questions[n].unit}".strip() for n in flat)
            if any(rents := self._rents(flat)):
                yield Change.of_rents(label, rents[0], rents[1])

    def _rents(self, flat: Mapping[str, Answer]) -> list[Decimal | None]:
        results = (attempt(guide, {**plain, **flat}) for guide, plain in zip(self.guides, self._plain, strict=True))
        return [result.rent_per_m2 if result else None for result in results]

    def _answer(self, name: str, piece: Piece) -> Answer:
        if not isinstance(piece.axis, Classes):
            return piece.axis.answers[0]
        return within(piece.axis, (piece.axis.starts[0] + piece.axis.end) / 2)

    def _label(self, pieces: Mapping[str, Piece]) -> str:
        label = "; ".join(f"{self.questions[name].label}: {piece.label}" for name, piece in pieces.items())
        return label or WORDS[self.guides[1].language]["all_flats"]


def _by_features(tables: Sequence[Table]) -> dict[tuple[frozenset[str], int], Table]:
    count, found = Counter[frozenset[str]](), {}
    for table in tables:
        count[features := frozenset(table.features)] += 1
        found[features, count[features]] = table
    return found


def _value(guide: Guide, table: Table, amount: Decimal, base: Decimal) -> Value:
    is_surcharge = any(table is one for one in guide.surcharges)
    euros = cents(applied(table.unit, amount, base, base) - base) if is_surcharge else None
    return Value(amount=amount, unit=table.unit, euros=euros)


def _notes(old: Guide, new: Guide) -> Iterator[str]:
    if old.municipality != new.municipality:
        yield f"The guides are for different places, {quoted(old.municipality)} and {quoted(new.municipality)}."
    for which, one, other in (("old", old, new), ("new", new, old)):
        if only := [question.label for name, question in one.features.items() if name not in other.features]:
            yield f"Only the {which} guide asks for {listing(only, 50)}."
        if only := [reason for reason in one.not_covered if reason not in other.not_covered]:
            yield f"Only the {which} guide leaves out {listing(map(quoted, only), 50)}."
    for name in (name for name in new.features if name in old.features):
        before, after = old.features[name], new.features[name]
        if before.label != after.label:
            yield f"{quoted(before.label)} is taken to be the new {quoted(after.label)}."
        for key in (key for key in after.levels if before.levels.get(key, after.levels[key]) != after.levels[key]):
            yield f"{after.label}: {quoted(before.levels[key])} is taken to be the new {quoted(after.levels[key])}."
        if after.levels and not before.levels.keys() & after.levels.keys():
            yield f"{after.label} has no level in common, so a plain flat has the most neutral one of each guide."
        if before.definition != after.definition:
            yield f"The definition of {after.label} differs."
        if (before.decimals, before.rounding) != (after.decimals, after.rounding):
            yield f"The answer to {after.label} is rounded differently."
        if name in old.tallies and name in new.tallies and old.tallies[name].points != new.tallies[name].points:
            yield f"{after.label} is counted differently."
    for what, differs in (
        ("The rounding", old.rounding != new.rounding),
        ("What the percentages are taken of", old.percent_of != new.percent_of),
        ("Whether surcharges move the span", old.span.fixed != new.span.fixed),
        (
            "The list of features that exclude each other",
            set(map(frozenset, old.exclusive)) != set(map(frozenset, new.exclusive)),
        ),
    ):
        if differs:
            yield f"{what} differs."
