"""Columns of exact values that repeat, so that work on them is done once for each distinct value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from guidebuilder.arrays import Indices, Mask


@dataclass(frozen=True)
class Coded:
    """Row `i` has `values[which[i]]`."""

    values: Sequence[Any]
    which: Indices

    def __getitem__(self, row: int) -> Any:
        return self.values[self.which[row]]

    def per_row(self) -> list[Any]:
        return list(map(self.values.__getitem__, self.which.tolist()))

    def map(self, function: Callable[..., Any]) -> "Coded":
        return Coded(list(map(function, self.values)), self.which)

    def test(self, function: Callable[..., bool]) -> Mask:
        return np.array(list(map(function, self.values)), dtype=bool)[self.which]

    def at(self, rows: Indices | Mask) -> "Coded":
        return Coded(self.values, self.which[rows])

    def spread(self, rows: Mask) -> "Coded":
        """The reverse of `at`, with None in the other rows."""
        which = np.full(len(rows), len(self.values))
        which[rows] = self.which
        return Coded([*self.values, None], which)

    def merged(self) -> "Coded":
        """With equal values as one."""
        numbers: dict[Any, int] = {}
        renumbered = np.array([numbers.setdefault(value, len(numbers)) for value in self.values], dtype=np.intp)
        return Coded(list(numbers), renumbered[self.which])

    @staticmethod
    def join(function: Callable[..., Any], *columns: "Coded") -> "Coded":
        """The function of each row's values, called once for each combination that occurs."""
        first, which = combinations([column.which for column in columns])
        return Coded(list(map(function, *(column.at(first).per_row() for column in columns))), which)


def combinations(codes: Sequence[Indices]) -> tuple[Indices, Indices]:
    """One row for each distinct combination of the codes, and each row's combination."""
    key = np.zeros(len(codes[0]), np.intp)
    for code in codes:
        size = int(code.max(initial=0)) + 1
        key = (_numbered(key) if (int(key.max(initial=0)) + 1) * size > 2**62 else key) * size + code
    which = _numbered(key)
    rows = np.empty(which.max(initial=-1) + 1, np.intp)
    rows[which] = np.arange(len(which))
    return rows, which


def _numbered(key: Indices) -> Indices:
    return np.asarray(pa.array(key).dictionary_encode().indices).astype(np.intp)
