"""The small-sample correction of the sandwich estimator for single flats (HC3). clusters.py has that for clusters.

Each gives corrected scores, and the degrees of freedom of the Wishart distribution that has the same variance
as the estimated covariance of some contrasts. For one contrast that is Satterthwaite's approximation.
`directions` has the shape (sets, contrasts, coefficients), and a direction d stands for the estimate d'X'Wy.
"""

import numpy as np

from guidebuilder.arrays import Floats
from guidebuilder.model.regression import Regression, blocks, cross_product


class Flatwise:
    def __init__(self, regression: Regression) -> None:
        self._regression = regression
        self._pulls = regression.weights * regression.residuals / (1 - regression.leverage)

    @property
    def scores(self) -> Floats:
        return self._regression.matrix * self._pulls

    @property
    def score_variance(self) -> Floats:
        """Without holding all scores at once."""
        return cross_product(self._regression.matrix, self._pulls)

    def degrees(self, directions: Floats) -> Floats:
        regression, (sets, size, _) = self._regression, directions.shape
        if size > 1:
            directions = whitened(directions, cross_product(regression.matrix, regression.weights))
        sums = np.zeros((2, sets))
        for block in blocks(regression.matrix):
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


def whitened(directions: Floats, squared: Floats) -> Floats:
    """Directions whose estimates are uncorrelated with variance 1, given X'W²X."""
    roots = np.linalg.cholesky(directions @ squared @ directions.mT)
    return np.asarray(np.linalg.solve(roots, directions), dtype=np.float64)
