"""Support vectors and the neural network, which need scaled columns."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from guidebuilder.arrays import Floats, Indices
from guidebuilder.challengers.encoding import Encoder
from guidebuilder.challengers.regressions import AUTO, Parameters
from guidebuilder.challengers.subjects import Change, Subject, batches
from guidebuilder.tabulate.estimation import Estimation

_ROWS = 32  # so that the kernel matrix stays in the processor's cache
_UNDERFLOW = 1e-250


def svr(training: Estimation, parameters: Parameters, _seed: int) -> Subject:
    from sklearn.svm import SVR

    flats, encode = training.flats, Encoder.of(training.flats, scaled=True)
    points, centre, spread = encode(flats.answers), flats.rent.mean(), flats.rent.std()
    tuned = {"gamma": 0.5 / float(points.var(axis=0).sum())} if parameters["gamma"] == AUTO else {}
    machine = SVR(**parameters | tuned, kernel="precomputed")
    gamma = float(machine.gamma)
    machine.fit(_Kernel(points, gamma).square(points), (flats.rent - centre) / spread, flats.weights)
    kernel, support = _Kernel(points[machine.support_], gamma), flats.answers[:, machine.support_]
    level, weights = centre + spread * machine.intercept_[0], spread * machine.dual_coef_[0]

    def predict(answers: Floats, _: Indices) -> Floats:
        table = encode(answers)
        return np.asarray(
            level + np.concatenate([kernel(table[part]) @ weights for part in batches(len(table), _ROWS)])
        )

    def changed(answers: Floats, changes: Sequence[Change]) -> list[Floats]:
        """The kernel is a product over the features, so a wrong answer exchanges one factor.

        That factor is the same for all support vectors that gave the same answer, so these are summed first.
        """
        table, found, groups = encode(answers), [np.empty(wrong.shape) for _, wrong in changes], []
        for row, _ in changes:
            given, group = np.unique(support[row], return_inverse=True)
            summing = csr_array((weights, (group, np.arange(len(group)))), (len(given), len(group)))
            groups.append((encode.feature(row, given), summing))
        for part in batches(len(table), _ROWS):
            terms = np.ascontiguousarray(kernel(table[part]).T)
            for (row, wrong), (given, summing), raw in zip(changes, groups, found, strict=True):
                values, which = np.unique(np.vstack([answers[row, part], wrong[:, part]]), return_inverse=True)
                factors = np.exp(-gamma * cdist(encode.feature(row, values), given, "sqeuclidean"))
                honest = factors[which[0]].T
                sums = factors @ (summing @ terms / np.where(honest > _UNDERFLOW, honest, np.nan))
                raw[:, part] = level + np.take_along_axis(sums, which[1:], axis=0)
        return found

    return Subject(predict, shortcut=changed, tuned=tuned)


class _Kernel:
    """With the squared lengths as further columns, one product gives all distances: far faster than libsvm's loop."""

    def __init__(self, points: Floats, gamma: float) -> None:
        self._anchors = gamma * np.column_stack([2 * points, -np.ones(len(points)), -np.square(points).sum(axis=1)])

    def __call__(self, table: Floats, count: int | None = None) -> Floats:
        """A row per flat, and a column for each of the first `count` points."""
        exponents = (
            np.column_stack([table, np.square(table).sum(axis=1), np.ones(len(table))]) @ self._anchors[:count].T
        )
        return np.asarray(np.exp(exponents, out=exponents))

    def square(self, points: Floats) -> Floats:
        """Between its own points, from one triangle."""
        matrix = np.empty((len(points), len(points)))
        for part in batches(len(points), 4 * _ROWS):
            matrix[part, : part.stop] = block = self(points[part], part.stop)
            matrix[: part.stop, part] = block.T
        return matrix


def mlp(training: Estimation, parameters: Parameters, seed: int) -> Subject:
    from sklearn.neural_network import MLPRegressor

    flats, encode = training.flats, Encoder.of(training.flats, scaled=True)
    centre, spread = flats.rent.mean(), flats.rent.std()
    network = MLPRegressor(**parameters, random_state=seed)
    network.fit(encode(flats.answers), (flats.rent - centre) / spread, sample_weight=flats.weights)
    return Subject(lambda answers, _: centre + spread * network.predict(encode(answers)))
