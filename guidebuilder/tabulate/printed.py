"""What a guide's tables give for many flats at once, by the guide's own arithmetic."""

from collections.abc import Sequence

import numpy as np

from guidebuilder.arrays import Floats, Mask, half_up
from guidebuilder.guide import Classes, Guide, Table
from guidebuilder.guide.forms import Unit, applied
from guidebuilder.model.flats import Flats
from guidebuilder.tabulate.layout import cell_numbers

_TRUSTED = 8  # places of a cent; a product of factors really has that many


def table_values(table: Table) -> Floats:
    """In the order of the cells, with NaN where nothing is printed."""
    return np.array(table.values, dtype=np.float64).ravel()


def printed_rents(tables: Sequence[Table], unit: Unit, flats: Flats, answers: Floats | None = None) -> Floats:
    """`tables` are the base table and then the surcharges, which are in `unit`."""
    base, *surcharges = (table_values(table)[cell_numbers(table.axes, flats, answers)] for table in tables)
    rents = base
    for values in surcharges:
        rents = applied(unit, values, rents, base)
    return half_up(rents, 2, _TRUSTED)


def span_ends(guide: Guide, flats: Flats, rents: Floats) -> list[Floats]:
    ends = (table_values(table)[cell_numbers(table.axes, flats)] for table in (guide.span.lower, guide.span.upper))
    return [half_up(applied(guide.span.unit, values, rents, rents), 2, _TRUSTED) for values in ends]


def refused(guide: Guide, flats: Flats, lower: Floats) -> Mask:
    """Flats outside the tables, in a cell that is not printed, or whose span reaches zero."""
    outside = ~(lower > 0)
    for axis in (axis for axis in guide.axes if isinstance(axis, Classes)):
        outside |= (flats[axis.feature] < float(axis.starts[0])) | (flats[axis.feature] > float(axis.end))
    return outside
