"""Invented flats that stand for a table's cells."""

import numpy as np

from guidebuilder.arrays import Floats
from guidebuilder.guide import Axis, Classes, Table
from guidebuilder.model.flats import Flats
from guidebuilder.tabulate.classes import positions
from guidebuilder.tabulate.estimation import Estimation
from guidebuilder.tabulate.layout import cell_counts, cell_numbers


def cell_answers(estimation: Estimation, table: Table) -> Floats:
    """A column per cell: the mean answer in each of its classes, and typical answers otherwise."""
    flats = estimation.flats
    values = np.meshgrid(*(_representatives(axis, flats) for axis in table.axes), indexing="ij")
    answers = np.repeat(typical_answers(estimation)[:, None], values[0].size, axis=1)
    for axis, own in zip(table.axes, values, strict=True):
        answers[flats.position(axis.feature)] = own.ravel()
    return answers


def _representatives(axis: Axis, flats: Flats) -> Floats:
    if not isinstance(axis, Classes):
        return np.arange(len(axis), dtype=np.float64)
    member = positions(axis, flats[axis.feature])
    return np.bincount(member, flats[axis.feature]) / np.bincount(member)


def typical_answers(estimation: Estimation) -> Floats:
    """Medians, and the most frequent answers. For the table method they are those of its fullest cell."""
    flats = estimation.flats
    if estimation.form == "table":
        axes = estimation.guide.base.axes
        flats = flats.take(np.flatnonzero(cell_numbers(axes, flats) == cell_counts(axes, flats).argmax()))
    typical = []
    for feature, given in zip(flats.features, flats.answers, strict=True):
        if feature.is_number:
            typical.append(max(np.floor(np.median(given)), given.min()) if np.ptp(given) >= 2 else np.median(given))
        else:
            typical.append(np.bincount(given.astype(np.intp)).argmax())
    return np.array(typical, dtype=np.float64)
