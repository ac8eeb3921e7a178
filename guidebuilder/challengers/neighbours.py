"""Nearest neighbours. Distance is in euros of linear effect, so that a feature without effect does not dilute it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from guidebuilder.arrays import Floats, Indices
from guidebuilder.challengers.encoding import Encoder
from guidebuilder.challengers.regressions import AUTO, Parameters
from guidebuilder.challengers.subjects import Change, Subject, batches
from guidebuilder.model.flats import Flats
from guidebuilder.tabulate.estimation import Estimation

_MOST_NEIGHBOURS = 40
_CANDIDATES = 6  # for each neighbour
_BUNDLE = 8
_ROWS = 64  # so that the distances stay in the processor's cache
_TIE = 1e-12  # above rounding errors, so that of two equally near flats every computer takes the earlier


def knn(training: Estimation, parameters: Parameters, _seed: int) -> Subject:
    flats, near = training.flats, _Neighbourhood(training.flats)
    tuned = {"n_neighbors": near.best_count()} if parameters["n_neighbors"] == AUTO else {}
    count = (parameters | tuned)["n_neighbors"]
    if not (isinstance(count, int) and 0 < count < len(flats)):
        raise ValueError(f"n_neighbors must be a whole number from 1 to {len(flats) - 1}.")

    def subject(leaving_out: bool) -> Subject:
        shortcut = partial(near.changed, count, leaving_out) if _CANDIDATES * count < len(flats) - 1 else None
        return Subject(partial(near.predict, count, leaving_out), shortcut=shortcut)

    return replace(subject(False), tuned=tuned, left_out=subject(True))


class _Neighbourhood:
    def __init__(self, flats: Flats) -> None:
        scaled = Encoder.of(flats, scaled=True)
        points = scaled(flats.answers)
        slopes = np.abs(np.linalg.lstsq(points - points.mean(axis=0), flats.rent, rcond=1e-8)[0])
        self._flats, self._encode = flats, replace(scaled, spreads=scaled.spreads / slopes.clip(1e-30))
        self._points = self._encode(flats.answers)
        lengths = np.square(self._points).sum(axis=1) + _TIE * np.arange(len(flats))
        self._anchors = np.vstack([-2 * self._points.T, lengths])
        self._sums = np.column_stack([flats.weights * flats.rent, flats.weights])

    def _distances(self, table: Floats, without: Indices | None) -> Floats:
        """Squared, and each row less a constant, which changes no order."""
        distances: Floats = np.column_stack([table, np.ones(len(table))]) @ self._anchors
        if without is not None:
            distances[np.arange(len(table)), without] = np.inf
        return distances

    def best_count(self) -> int:
        """By leave-one-out."""
        flats, most = self._flats, min(_MOST_NEIGHBOURS, len(self._flats) - 2)
        errors = np.zeros(most)
        for part in batches(len(flats), _ROWS):
            near = _nearest(self._distances(self._points[part], np.arange(len(flats))[part]), most)
            sums = self._sums.take(near, axis=0).cumsum(axis=1)
            errors += flats.weights[part] @ np.square(sums[..., 0] / sums[..., 1] - flats.rent[part, None])
        return int(errors.argmin()) + 1

    def predict(self, count: int, leaving_out: bool, answers: Floats, owners: Indices) -> Floats:
        table, means = self._encode(answers), np.empty(len(owners))
        for part in batches(len(table), _ROWS):
            near = _nearest(self._distances(table[part], owners[part] if leaving_out else None), count)
            means[part] = _mean(self._sums.take(near, axis=0).sum(axis=1))
        return means

    def changed(self, count: int, leaving_out: bool, answers: Floats, changes: Sequence[Change]) -> list[Floats]:
        """Seeks the neighbours among a few candidates, and gives NaN unless no other flat can be nearer.

        For a number, the candidates are the nearest by all other features. A flag or a category shares those of the
        true answers, since its change brings no flat nearer by more than its own squared length.
        """
        table, found = self._encode(answers), [np.empty(wrong.shape) for _, wrong in changes]
        for part in batches(len(table), _ROWS):
            honest = self._distances(table[part], np.arange(len(table))[part] if leaving_out else None)
            shared = _candidates(honest, _CANDIDATES * count)
            for (row, wrong), means in zip(changes, found, strict=True):
                columns = self._encode.columns(row)
                points, truth = self._points[:, columns], table[part, None, columns]
                given = self._encode.feature(row, wrong[:, part].T)
                if self._flats.features[row].is_number:
                    near, floor = _candidates(honest - np.square(truth[:, 0] - points.T), _CANDIDATES * count)
                else:
                    near, floor = shared[0], shared[1] - np.square(given - truth).sum(axis=2)
                distances = 2 * (truth - given) @ points.take(near, axis=0).transpose(0, 2, 1)
                distances += np.take_along_axis(honest, near, axis=1)[:, None]
                furthest = np.partition(distances, count - 1)[..., count - 1]
                mean = _mean((distances <= furthest[..., None]).astype(np.float64) @ self._sums.take(near, axis=0))
                furthest += (np.square(given) - np.square(truth)).sum(axis=2)
                means[:, part] = np.where(furthest < floor, mean, np.nan).T
        return found


def _nearest(distances: Floats, count: int) -> Indices:
    """In order. Only those within a bound are sorted, which the best of each bundle of columns give cheaply."""
    rows, width = distances.shape
    size = min(_BUNDLE, width // count)
    best = distances[:, : width - width % size].reshape(rows, size, -1).min(axis=1)
    within = np.flatnonzero(distances <= np.partition(best, count - 1)[:, [count - 1]])
    order = np.lexsort((distances.take(within), within // width))
    starts = within.searchsorted(width * np.arange(rows))
    return np.asarray(within[order][starts[:, None] + np.arange(count)] % width)


def _candidates(distances: Floats, count: int) -> tuple[Indices, Floats]:
    """The nearest in no order, and the distance of the next one."""
    order = distances.argpartition(count)
    return order[:, :count], np.take_along_axis(distances, order[:, [count]], axis=1)


def _mean(sums: Floats) -> Floats:
    """Rounded, so that the same neighbours give the same rent in whatever order they were added."""
    return np.round(sums[..., 0] / sums[..., 1], 10)
