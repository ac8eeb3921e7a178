"""The table method (§§ 13 and 15 MsV): a mean or median, a span and a count for each cell."""

from collections.abc import Sequence

import numpy as np

from guidebuilder import law
from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide import Axis, Guide, Span
from guidebuilder.model.means import weighted_median
from guidebuilder.sample.plan import base_features
from guidebuilder.tabulate.layout import Layout, cell_numbers
from guidebuilder.tabulate.spans import members_by_cell, trimmed_ends

_AIMED_AT = 3 * law.CELL_FLATS.value  # flats per cell on average, since they spread unevenly
_MOST_CLASSES = 8
MAX_CELLS = 10_000


def cell_axes(layout: Layout) -> list[Axis]:
    """By default the location, and as many equally filled classes of area and year as the sample can carry."""
    study, flats = layout.study, layout.flats
    located = [name for name, f in study.features.items() if f.legal == "location" and not f.is_number]
    # A category of location is the zoning itself. Flags are taken only where there is none.
    zoning = [name for name in located if study.features[name].levels][:1] or located[:2]
    leading = [layout.groups(name, 0) for name in (zoning if study.tables.cells is None else study.tables.cells)]
    base = base_features(study, flats)
    occupied = len(np.unique(cell_numbers(leading, flats)))
    count = int(np.clip((len(flats) / occupied / _AIMED_AT) ** (1 / len(base)) + 0.5, 1, _MOST_CLASSES))
    return [*leading, *(layout.given_axis(name) or layout.groups(name, count) for name in base)]


def cell_guide(layout: Layout, axes: Sequence[Axis]) -> Guide:
    flats, settings = layout.flats, layout.study.tables
    if (size := int(np.prod([len(axis) for axis in axes]))) > MAX_CELLS:
        raise GuidebuilderError(f"The table would have {size:,} cells, and the limit is {MAX_CELLS:,}. Use fewer.")
    cells = members_by_cell(cell_numbers(axes, flats), size)
    figures = np.full((size, 3), np.nan)
    for row, members in zip(figures, cells, strict=True):
        if len(members) >= law.MIN_PUBLIC_FLATS:
            rents, weights = flats.rent[members], flats.weights[members]
            centre = (
                weighted_median(rents, weights) if settings.centre == "median" else np.average(rents, weights=weights)
            )
            lower, upper = trimmed_ends(rents, weights, settings.span_trim)
            # In a skewed cell the mean can lie outside the trimmed rents, and a span must hold its own value.
            row[:] = centre, min(lower, centre), max(upper, centre)
    counts = np.array([len(members) for members in cells])
    printed = counts >= law.MIN_PUBLIC_FLATS
    if not printed.any():
        raise GuidebuilderError(f"No cell of the table has {law.MIN_PUBLIC_FLATS} flats. Use fewer cells.")
    base = layout.table("base", axes, figures[:, 0], "rent", printed & (counts < law.CELL_FLATS.value))
    shown = np.where(printed, counts.astype(object), None).reshape(-1, len(axes[-1]))  # type: ignore[call-overload]
    span = Span(
        unit="rent",
        trim=settings.span_trim,
        lower=layout.table("lower", axes, figures[:, 1], "rent"),
        upper=layout.table("upper", axes, figures[:, 2], "rent"),
    )
    return layout.guide("table", base.model_copy(update={"counts": tuple(map(tuple, shown.tolist()))}), (), span)
