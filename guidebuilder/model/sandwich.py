"""Small-sample corrections for sandwich estimators: HC3 for single flats, and CR2 for clusters.

Each gives corrected residuals, and the degrees of freedom of the Wishart distribution that has the same variance
as the estimated covariance of some contrasts. For one contrast that is Satterthwaite's approximation.
`directions` has the shape (sets, contrasts, coefficients), and a direction d stands for the estimate d'X'Wy.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from guidebuilder.arrays import Floats, Indices
from guidebuilder.model.regression import BLOCK, Regression, blocks, cross_product

# The dependence between clusters' residuals is left out where it cannot move a quantile, or would not fit in memory.
_PLENTY = 500
_WIDEST = 2000


class Flatwise:
    def __init__(self, regression: Regression) -> None:
        self._regression = regression
        self.residuals: Floats = regression.residuals / (1 - regression.leverage)

    def degrees(self, directions: Floats) -> Floats:
        regression, (sets, size, _) = self._regression, directions.shape
        if size > 1:
            directions = _whitened(directions, cross_product(regression.matrix, regression.weights))
        sums = np.zeros((2, sets))
        for block in blocks(len(regression.weights)):
            shares = directions.reshape(sets * size, -1) @ regression.matrix[:, block]
            shares *= shares
            if size > 1:
                shares = shares.reshape(sets, size, -1).sum(axis=1)
            squares = np.square(regression.weights[block])
            sums[0] += shares @ squares
            shares *= shares
            sums[1] += shares @ np.square(squares)
        degrees: Floats = (size + 1) / (2 * size) * sums[0] ** 2 / sums[1]
        return degrees


@dataclass(frozen=True)
class _Batch:
    """Clusters of one size. Along each of `axes`, their residuals have a variance of 1 + `excess`."""

    flats: slice
    axes: Floats
    excess: Floats

    def by_cluster(self, vectors: Floats) -> Floats:
        """This batch's rows, in the shape (clusters, flats, vectors)."""
        return vectors[self.flats].reshape(*self.axes.shape[:2], -1)

    def correct(self, vectors: Floats) -> Floats:
        """Stretches the vectors along the axes, in place, and gives their components there."""
        own, variances = self.by_cluster(vectors), 1 + self.excess
        stretch = np.where(variances > 1e-8, np.maximum(variances, 1e-8) ** -0.5, 0)
        components = self.axes.mT @ own
        own += self.axes @ ((stretch - 1) * components)
        stretched: Floats = stretch * components
        return stretched


class Clustered:
    """Bell and McCaffrey's correction, which makes the sandwich unbiased if errors are independent and alike.

    It keeps the flats in the order of their clusters' sizes, so that equally large clusters are treated at once.
    """

    def __init__(self, regression: Regression, cluster: Indices) -> None:
        sizes = np.bincount(cluster)
        order = np.lexsort((cluster, sizes[cluster]))
        sizes.sort()
        self._edges = np.append(0, sizes.cumsum())
        self._weights = regression.weights[order, None]
        self._squared = cross_product(regression.matrix, regression.weights)
        inverse, width = regression.inverse, len(regression.inverse)
        spread = inverse @ self._squared @ inverse
        # With U = [X, WX], the covariance of the residuals is I + U K U'. With equal weights, U = X will do.
        self._basis, self._kernel = regression.matrix.T[order], spread - 2 * inverse
        if np.ptp(self._weights):
            self._basis = np.hstack([self._basis, self._basis])
            self._basis[:, width:] *= self._weights
            self._kernel = np.block([[spread, -inverse], [-inverse, np.zeros_like(inverse)]])
        self._batches = [self._batch(flats, size) for flats, size in _runs(sizes)]
        ordered = regression.residuals[order, None]
        for batch in self._batches:
            batch.correct(ordered)
        self.residuals = np.empty(len(cluster))
        self.residuals[order] = ordered[:, 0]

    def _batch(self, flats: slice, size: int) -> _Batch:
        width = len(self._kernel)
        own = self._basis[flats].reshape(-1, size, width)
        # No matrix has a side as long as a large cluster.
        frame, own = np.linalg.qr(own) if size > width else (None, own)
        excess, axes = np.linalg.eigh((own.reshape(-1, width) @ self._kernel).reshape(own.shape) @ own.mT)
        return _Batch(flats, axes if frame is None else frame @ axes, excess[..., None])

    def degrees(self, directions: Floats) -> Floats:
        directions = _whitened(directions, self._squared)
        sets, size, width = directions.shape
        shares = self._basis[:, :width] @ directions.reshape(-1, width).T
        shares *= self._weights
        variance = np.zeros(sets)
        for batch in self._batches:
            own = batch.by_cluster(shares)
            variance += _wishart_variance(own, own, size)
        few = size * (size + 1) / variance < _PLENTY
        if few.any() and 2 * width * size <= _WIDEST:
            variance[few] += self._between_clusters(shares.compress(few.repeat(size), axis=1), size)
        degrees: Floats = size * (size + 1) / variance
        return degrees

    def _between_clusters(self, shares: Floats, size: int) -> Floats:
        """From each flat's share in each estimate: the sum over all pairs of clusters, less each with itself."""
        width, between = len(self._kernel), np.zeros(shares.shape[1] // size)
        for batch in self._batches:
            components = batch.correct(shares)
            between -= _wishart_variance(components * batch.excess, components, size)
        for number, contrasts in enumerate(shares.T.reshape(-1, size, len(shares))):
            product = sum(loads.T @ loads for loads in self._loads(contrasts))
            halves = (np.reshape(product, (-1, width)) @ self._kernel).reshape(size, width, size, width)
            between[number] += np.einsum("satb,tbsa", halves, halves) + np.einsum("satb,sbta", halves, halves)
        return np.maximum(between, 0)

    def _loads(self, contrasts: Floats) -> Iterator[Floats]:
        """U's for each contrast's shares s, with a row per cluster, some clusters at a time."""
        for block in blocks(len(self._edges) - 1):
            edges = self._edges[block.start : block.stop + 1]
            flats, layout = slice(edges[0], edges[-1]), (np.arange(edges[-1] - edges[0]), edges - edges[0])
            yield np.hstack([csr_array((own[flats].copy(), *layout)) @ self._basis[flats] for own in contrasts])


def _runs(sizes: Indices) -> Iterator[tuple[slice, int]]:
    """The flats of equally large clusters, about a block at a time, and that size."""
    start = 0
    for size, count in np.column_stack(np.unique(sizes, return_counts=True)).tolist():
        end, step = start + size * count, size * max(BLOCK // size, 1)
        yield from ((slice(at, min(at + step, end)), size) for at in range(start, end, step))
        start = end


def _whitened(directions: Floats, squared: Floats) -> Floats:
    """Directions whose estimates are uncorrelated with variance 1, given X'W²X."""
    roots = np.linalg.cholesky(directions @ squared @ directions.mT)
    return np.asarray(np.linalg.solve(roots, directions), dtype=np.float64)


def _wishart_variance(left: Floats, right: Floats, size: int) -> Floats:
    """The total variance of Σzz' for independent normal z, one per cluster, whose covariances are left'right.

    Both have the shape (clusters, rows, sets × contrasts), and `size` is the number of contrasts.
    """
    shape = (*left.shape[:2], -1, size)
    covariances = np.einsum("crks,crkt->ckst", left.reshape(shape), right.reshape(shape))
    traces = np.einsum("ckss->ck", covariances)
    total: Floats = np.einsum("ckst,ckst->k", covariances, covariances) + np.einsum("ck,ck->k", traces, traces)
    return total
