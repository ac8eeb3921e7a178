"""A comparison of two guides as data: what `compare` prints and draws."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from operator import itemgetter
from typing import Literal, Self

from guidebuilder.editions.overlay import Piece
from guidebuilder.guide import Guide
from guidebuilder.guide.forms import Unit
from guidebuilder.guide.labels import Language
from guidebuilder.guide.rounding import Number, rounded
from guidebuilder.records import Record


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
