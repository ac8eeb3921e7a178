"""Spans, from how far observed rents lie from the printed ones (§ 16 Abs. 3 MsV)."""

from fractions import Fraction
from typing import Literal

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats, Indices
from guidebuilder.guide import Axis, Span
from guidebuilder.guide.forms import Form
from guidebuilder.tabulate.layout import Layout, cell_numbers

_NUMBER_GROUPS = 3


def trimmed_ends(values: Floats, weights: Floats, trim: str) -> tuple[float, float]:
    """The smallest and largest value left once that share of the weight is cut off at each end."""
    order = np.argsort(values)
    limit = float(Fraction(trim)) * weights.sum() * (1 + 1e-12)
    cuts = ((inward, int((np.cumsum(weights[inward]) <= limit).sum())) for inward in (order, order[::-1]))
    # At least one flat goes at each end, so that no span gives away the highest or the lowest rent.
    lower, upper = sorted(values[inward[max(cut, 1)]] for inward, cut in cuts)
    return float(lower), float(upper)


def members_by_cell(cells: Indices, count: int) -> list[Indices]:
    return np.split(np.argsort(cells, kind="stable"), np.cumsum(np.bincount(cells, minlength=count))[:-1])


def span_axes(layout: Layout) -> list[Axis]:
    return [layout.groups(name, _NUMBER_GROUPS)] if (name := layout.study.tables.span_by) else []


def regression_span(layout: Layout, form: Form, printed: Floats) -> Span:
    flats, settings, axes = layout.flats, layout.study.tables, span_axes(layout)
    in_euros = settings.span_unit == "euro" or (settings.span_unit == "auto" and form == "additive")
    unit: Literal["euro", "percent"] = "euro" if in_euros else "percent"
    deviations = flats.rent - printed if in_euros else 100 * (flats.rent / np.maximum(printed, 0.01) - 1)
    # A group too small for a span of its own, which only validation can have, takes that of all flats.
    groups = members_by_cell(cell_numbers(axes, flats), len(axes[0]) if axes else 1)
    chosen = (members if len(members) >= law.MIN_PUBLIC_FLATS else slice(None) for members in groups)
    lower, upper = np.array([trimmed_ends(deviations[m], flats.weights[m], settings.span_trim) for m in chosen]).T
    return Span(
        unit=unit,
        trim=settings.span_trim,
        lower=layout.table("lower", axes, np.minimum(lower, 0), unit),
        upper=layout.table("upper", axes, np.maximum(upper, 0), unit),
    )
