"""What changed between two guides: by cell, by surcharge and for typical flats."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import product
from pathlib import Path

from guidebuilder.editions.changes import Change, Comparison, Edition, Value
from guidebuilder.editions.notes import notes
from guidebuilder.editions.overlay import Overlay, Piece, aligned
from guidebuilder.editions.typical import attempt, example_flat, plain_flat, within
from guidebuilder.guide import Classes, Guide, Table
from guidebuilder.guide.forms import applied
from guidebuilder.guide.labels import WORDS
from guidebuilder.guide.questions import NO, Answer
from guidebuilder.guide.rounding import cents

_AREAS, _YEARS = (35, 65, 100), (1910, 1975, 2015)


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
        notes=tuple(notes(before, second)),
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
