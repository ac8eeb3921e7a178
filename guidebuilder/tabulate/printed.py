"""What a guide's tables give for many flats at once, by the guide's own arithmetic."""

from collections.abc import Sequence

import numpy as np

from guidebuilder.arrays import Floats, Mask
from guidebuilder.guide import Classes, Guide, Table
from guidebuilder.guide.forms import Unit, applied
from guidebuilder.model.flats import Flats
from guidebuilder.tabulate.layout import cell_numbers


def table_values(table: Table) -> Floats:
    """In the order of the cells, with NaN where nothing is printed."""
    return np.array(table.values, dtype=np.float64).ravel()


def printed_rents(tables: Sequence[Table], unit: Unit, flats: Flats, answers: Floats | None = None) -> Floats:
    """`tables` are the base table and then the surcharges, which are in `unit`."""
    base, *surcharges = (table_values(table)[cell_numbers(table.axes, flats, answers)] for table in tables)
    rents = base
    for values in surcharges:
        rents = applied(unit, values, rents, base)
    return _to_cents(rents)


def span_ends(guide: Guide, flats: Flats, rents: Floats) -> list[Floats]:
    ends = (table_values(table)[cell_numbers(table.axes, flats)] for table in (guide.span.lower, guide.span.upper))
    return [_to_cents(applied(guide.span.unit, values, rents, rents)) for values in ends]


def refused(guide: Guide, flats: Flats, lower: Floats) -> Mask:
    """Flats outside the tables, in a cell that is not printed, or whose span reaches zero."""
    outside = ~(lower > 0)
    for axis in (axis for axis in guide.axes if isinstance(axis, Classes)):
        outside |= (flats[axis.feature] < float(axis.starts[0])) | (flats[axis.feature] > float(axis.end))
    return outside


def _to_cents(rents: Floats) -> Floats:
    cents: Floats = np.copysign(np.floor(np.round(np.abs(rents) * 100, 8) + 0.5), rents) / 100
    return cents
