"""Answers as the columns that machine-learning libraries take."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from guidebuilder.arrays import Floats, Indices
from guidebuilder.model.flats import Flats


@dataclass(frozen=True)
class Encoder:
    """One column per legal number or flag, and one per level of a category. `sources` gives each column's feature."""

    sources: Indices
    levels: Floats
    centres: Floats
    spreads: Floats

    @classmethod
    def of(cls, flats: Flats, scaled: bool = False) -> Self:
        columns = []
        for row, (feature, answers) in enumerate(zip(flats.features, flats.answers, strict=True)):
            if feature.role == "legal":
                scale = (answers.mean(), answers.std() or 1) if scaled and feature.is_number else (0, 1)
                columns += [(row, level, *scale) for level in range(len(feature.levels)) or [np.nan]]
        sources, levels, centres, spreads = np.array(columns, dtype=np.float64).T
        return cls(sources.astype(np.intp), levels, centres, spreads)

    def __call__(self, answers: Floats) -> Floats:
        """A row per flat."""
        return np.ascontiguousarray(self._scaled(answers[self.sources].T, slice(None)))

    def feature(self, row: int, values: Floats) -> Floats:
        """The columns of one feature, along a further axis."""
        return self._scaled(values[..., None], self.columns(row))

    def columns(self, row: int) -> slice:
        return slice(*self.sources.searchsorted([row, row + 1]))

    def _scaled(self, values: Floats, columns: slice) -> Floats:
        levels = self.levels[columns]
        table: Floats = np.where(np.isnan(levels), values, values == levels)
        table -= self.centres[columns]
        table /= self.spreads[columns]
        return table
