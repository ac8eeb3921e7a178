"""Bell and McCaffrey's correction (CR2), which makes the sandwich unbiased if errors are independent and alike.

The residuals' covariance is I + U diag(k) U'. A cluster's rows of U and its residuals enter every result only through
their cross-products. So rows of zeros may be added, to treat many clusters at once, and a large cluster may be
replaced by fewer rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, log

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.lapack import dpstrf
from scipy.special import binom

from guidebuilder.arrays import Floats, Indices
from guidebuilder.errors import GuidebuilderError
from guidebuilder.model.design import nearly_singular
from guidebuilder.model.regression import Regression, cross_product
from guidebuilder.model.sandwich import whitened

# The dependence between clusters' residuals is left out where it cannot move a quantile, or would not fit in memory.
_PLENTY = 500
_WIDEST = 2000
BATCH = 1024  # flats at a time
_SERIES = binom(-0.5, np.arange(64)).reshape(-1, 4)  # of (1 + x)^(−1/2), four terms at a time


@dataclass(frozen=True)
class _Batch:
    """Some clusters' rows of U. Their residuals have the covariance I + `excess`, which `correction` undoes."""

    basis: Floats
    excess: Floats
    correction: Floats


class Clustered:
    """`scores` has a column for each cluster: X'W times its corrected residuals."""

    def __init__(self, regression: Regression, cluster: Indices) -> None:
        sizes, axes = _principal_axes(regression)
        self._to_axes, width = np.linalg.inv(axes).T, len(axes)
        # U = [WXT, XT diag(sizes) − WXT]. With equal weights, the first half will do.
        unequal = np.ptp(regression.weights) > 0
        self._kernel = np.repeat([-1.0, 1.0], width) if unequal else sizes * (sizes - 2)
        # Scaled like the columns of U. Flat −1 is the row of zeros.
        length = float(np.linalg.norm(regression.residuals)) or 1.0
        residuals, turned = np.append(regression.residuals / length, 0), np.zeros((len(cluster) + 1, width))
        np.matmul(regression.matrix.T, axes, out=turned[:-1])
        self._batches, scores = [], np.empty((cluster.max() + 1, width))
        for members, flats in _of_like_size(cluster):
            own = turned.take(flats, axis=0)
            weighted = own * regression.weights[flats, None]
            halves = [weighted, own * sizes - weighted] if unequal else [weighted]
            rows = _condensed(np.concatenate([*halves, residuals[flats, None]], axis=2))
            basis = rows[..., :-1]
            excess = (basis * self._kernel) @ basis.mT
            self._batches.append(batch := _Batch(basis, excess, _inverse_root(excess)))
            scores[members] = np.einsum("crj,cr->cj", basis[..., :width], np.matvec(batch.correction, rows[..., -1]))
        self.scores: Floats = (length * self._to_axes) @ scores.T

    def degrees(self, directions: Floats) -> Floats:
        sets, size, width = directions.shape
        columns = whitened(directions @ self._to_axes, np.eye(width)).reshape(-1, width).T
        shares = []
        for batch in self._batches:
            flatwise = batch.basis[..., :width].reshape(-1, width) @ columns
            shares.append(flatwise.reshape(len(batch.basis), -1, sets, size))
        variance = np.sum([_wishart_variance(own, own) for own in shares], axis=0)
        few = np.flatnonzero(size * (size + 1) / variance < _PLENTY)
        if at_once := (_WIDEST // (2 * width * size)) ** 2:
            for chosen in (few[start : start + at_once] for start in range(0, len(few), at_once)):
                variance[chosen] += self._between_clusters([own.take(chosen, axis=2) for own in shares])
        degrees: Floats = size * (size + 1) / variance
        return degrees

    def _between_clusters(self, shares: list[Floats]) -> Floats:
        """From each flat's share in each estimate: the sum over all pairs of clusters, less each with itself."""
        (sets, size), width = shares[0].shape[2:], len(self._kernel)
        products, within = np.zeros((sets, size * width, size * width)), np.zeros(sets)
        for batch, own in zip(self._batches, shares, strict=True):
            corrected = batch.correction @ own.reshape(*own.shape[:2], -1)
            within += _wishart_variance((batch.excess @ corrected).reshape(own.shape), corrected.reshape(own.shape))
            if own.shape[1] == 1:  # for single flats, a matrix product is several times slower
                loads = np.einsum("cks,cj->kcsj", corrected.reshape(-1, sets, size), batch.basis[:, 0], order="C")
            else:
                loads = (corrected.mT @ batch.basis).reshape(len(own), sets, -1).swapaxes(0, 1)
            loads = loads.reshape(sets, len(own), -1)
            products += loads.mT @ loads
        halves = products.reshape(sets, size, width, size, width) * self._kernel
        pairs: Floats = np.einsum("ksatb,ktbsa->k", halves, halves) + np.einsum("ksatb,ksbta->k", halves, halves)
        return np.maximum(pairs - within, 0)


def _principal_axes(regression: Regression) -> tuple[Floats, Floats]:
    """Sizes and axes T such that WXT has orthonormal columns, and (X'WX + S)⁻¹ = T diag(sizes) T'."""
    squared = cross_product(regression.matrix, regression.weights)
    if nearly_singular(squared, 1e-12):
        raise GuidebuilderError(
            "The weights are too uneven for standard errors by cluster: the flats with some answer have next to no "
            "weight. Check the weights, or merge that answer with another."
        )
    sizes, axes = eigh(regression.inverse, squared, type=2)
    return sizes, axes


def _of_like_size(cluster: Indices) -> Iterator[tuple[Indices, Indices]]:
    """Some clusters at a time, and a row of flats for each, filled up with −1."""
    sizes, order = np.bincount(cluster), np.append(np.argsort(cluster, kind="stable"), -1)
    starts, doublings = sizes.cumsum() - sizes, np.ceil(np.log2(sizes)).astype(np.intp)
    for power in np.flatnonzero(np.bincount(doublings)).tolist():
        alike, step = np.flatnonzero(doublings == power), max(BATCH >> power, 1)
        for members in (alike[start : start + step] for start in range(0, len(alike), step)):
            places = np.arange(sizes[members].max())
            yield members, order[np.where(places < sizes[members, None], starts[members, None] + places, -1)]


def _condensed(rows: Floats) -> Floats:
    """Matrices with the same cross-products, and no more rows than columns."""
    if rows.shape[1] <= rows.shape[2]:
        return rows
    products = rows.mT @ rows
    for product in products:
        root, pivots, rank, _ = dpstrf(product)
        root[rank:] = 0
        product[:, pivots - 1] = np.triu(root)
    return products


def _inverse_root(excess: Floats) -> Floats:
    """(I + E)^(−1/2) for each E. Where its series soon reaches working precision, that beats a decomposition."""
    unit, square = np.broadcast_to(np.eye(excess.shape[1]), excess.shape), excess @ excess
    powers, fourth = np.array([unit, excess, square, square @ excess]), square @ square
    rates = np.sqrt(np.einsum("cij,cij->c", fourth, fourth))
    slow = rates > 0.1
    count = ceil(log(1e-15) / log(rates.max(where=~slow, initial=1e-16)))
    parts: Floats = (_SERIES[:count] @ powers.reshape(4, -1)).reshape(count, *excess.shape)
    root: Floats = parts[-1]
    for part in parts[-2::-1]:
        root = root @ fourth + part
    if slow.any():
        variances, axes = np.linalg.eigh(unit[slow] + excess[slow])
        stretch = np.where(variances > 1e-8, np.maximum(variances, 1e-8) ** -0.5, 0)
        root[slow] = axes * stretch[:, None] @ axes.mT
    return root


def _wishart_variance(left: Floats, right: Floats) -> Floats:
    """The total variance of Σzz' for independent normal z, one per cluster, whose covariances are left'right.

    Both have the shape (clusters, rows, sets, contrasts).
    """
    covariances = np.einsum("crks,crkt->ckst", left, right)
    traces = np.einsum("ckss->ck", covariances)
    total: Floats = np.einsum("ckst,ckst->k", covariances, covariances) + np.einsum("ck,ck->k", traces, traces)
    return total
