"""Small-sample corrections for sandwich estimators: HC3 for single flats, and CR2 for clusters.

Each gives corrected residuals, and the degrees of freedom of the Wishart distribution that has the same variance
as the estimated covariance of some contrasts. For one contrast that is Satterthwaite's approximation.
`directions` has the shape (sets, contrasts, coefficients), and a direction d stands for the estimate d'X'Wy.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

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
            shares *= regression.weights[block]
            shares *= shares
            if size > 1:
                shares = shares.reshape(sets, size, -1).sum(axis=1)
            sums += shares.sum(axis=1), np.einsum("ij,ij->i", shares, shares)
        degrees: Floats = (size + 1) / (2 * size) * sums[0] ** 2 / sums[1]
        return degrees


@dataclass(frozen=True)
class _Batch:
    """Clusters of one size. The correction adds `gains` times a vector's component along each of `axes`."""

    members: Indices
    matrix: Floats
    weights: Floats
    axes: Floats
    gains: Floats

    def corrected(self, vectors: Floats) -> Floats:
        corrected: Floats = vectors + self.axes @ (self.gains[..., None] * (self.axes.mT @ vectors))
        return corrected

    def shares(self, directions: Floats) -> Floats:
        """Each flat's share in each estimate, in the shape (clusters, flats, sets × contrasts)."""
        shares: Floats = self.matrix @ directions.reshape(-1, directions.shape[-1]).T * self.weights
        return shares


class Clustered:
    """Bell and McCaffrey's correction, which makes the sandwich unbiased if errors are independent and alike."""

    def __init__(self, regression: Regression, cluster: Indices) -> None:
        self._squared = cross_product(regression.matrix, regression.weights)
        inverse = regression.inverse
        # With U = [X, WX], the covariance of the residuals is I + U K U'.
        self._kernel = np.block([[inverse @ self._squared @ inverse, -inverse], [-inverse, np.zeros_like(inverse)]])
        self._batches = [self._batch(regression, members) for members in _by_size(cluster)]
        self.residuals = np.empty(len(cluster))
        for batch in self._batches:
            self.residuals[batch.members] = batch.corrected(regression.residuals[batch.members, None])[..., 0]

    def _batch(self, regression: Regression, members: Indices) -> _Batch:
        matrix, weights = regression.matrix.T[members], regression.weights[members, None]
        both = np.concatenate([matrix, matrix * weights], axis=2)
        # No matrix has a side as long as a large cluster.
        basis, both = np.linalg.qr(both) if both.shape[1] > both.shape[2] else (None, both)
        eigenvalues, axes = np.linalg.eigh(both @ self._kernel @ both.mT)
        variances = 1 + eigenvalues
        gains = np.where(variances > 1e-8, np.maximum(variances, 1e-8) ** -0.5, 0) - 1
        return _Batch(members, matrix, weights, axes if basis is None else basis @ axes, gains)

    def degrees(self, directions: Floats) -> Floats:
        directions = _whitened(directions, self._squared)
        sets, size, width = directions.shape
        variance = np.zeros(sets)
        for batch in self._batches:
            shares = batch.shares(directions).reshape(*batch.members.shape, sets, size).transpose(0, 2, 1, 3)
            variance += _wishart_variance(shares.mT @ shares)
        few = size * (size + 1) / variance < _PLENTY
        if few.any() and 2 * width * size <= _WIDEST:
            variance[few] += self._between_clusters(directions[few])
        degrees: Floats = size * (size + 1) / variance
        return degrees

    def _between_clusters(self, directions: Floats) -> Floats:
        sets, size, width = directions.shape
        products, within = np.zeros((sets, size * 2 * width, size * 2 * width)), np.zeros(sets)
        for batch in self._batches:
            shares = batch.corrected(batch.shares(directions)).mT
            loads = shares @ np.concatenate([batch.matrix, batch.matrix * batch.weights], axis=2)
            through = (loads.reshape(-1, 2 * width) @ self._kernel).reshape(-1, sets, size, 2 * width)
            within += _wishart_variance(through @ loads.reshape(through.shape).mT)
            by_set = loads.reshape(len(loads), sets, -1).swapaxes(0, 1)
            for product, one in zip(products, by_set, strict=True):
                product += one.T @ one
        halves = products.reshape(sets, size, 2 * width, size, 2 * width) @ self._kernel
        pairs = np.einsum("ksatb,ktbsa->k", halves, halves) + np.einsum("ksatb,ksbta->k", halves, halves)
        between: Floats = np.maximum(pairs - within, 0)
        return between


def _by_size(cluster: Indices) -> Iterator[Indices]:
    """The flats of equally large clusters, a row per cluster."""
    order, sizes = np.argsort(cluster, kind="stable"), np.bincount(cluster)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        members = order[starts[sizes == size, None] + np.arange(size)]
        yield from np.array_split(members, min(len(members), -(-members.size // BLOCK)))


def _whitened(directions: Floats, squared: Floats) -> Floats:
    """Directions whose estimates are uncorrelated with variance 1, given X'W²X."""
    roots = np.linalg.cholesky(directions @ squared @ directions.mT)
    return np.asarray(np.linalg.solve(roots, directions), dtype=np.float64)


def _wishart_variance(covariances: Floats) -> Floats:
    """The total variance of Σzz' for independent normal z, given as (clusters, sets, contrasts, contrasts)."""
    squares = np.square(covariances).sum(axis=(0, 2, 3))
    total: Floats = squares + np.square(np.trace(covariances, axis1=2, axis2=3)).sum(axis=0)
    return total
