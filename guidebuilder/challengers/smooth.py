"""The challengers that work on distances or gradients, and so need scaled columns."""

import numpy as np

from guidebuilder.arrays import Floats, Indices
from guidebuilder.challengers.encoding import Encoder
from guidebuilder.challengers.regressions import AUTO, Parameters
from guidebuilder.challengers.subjects import Subject
from guidebuilder.tabulate.estimation import Estimation

_MOST_NEIGHBOURS = 40
_KERNEL_ROWS = 128  # so that the kernel matrix stays in the processor's cache


def knn(training: Estimation, parameters: Parameters, _seed: int) -> Subject:
    from sklearn.neighbors import NearestNeighbors

    # Distance is measured in euros of linear effect, so that a feature without effect does not dilute it.
    flats, encode, tuned = training.flats, Encoder.of(training.flats, scaled=True), {}
    points = encode(flats.answers)
    slopes = np.abs(np.linalg.lstsq(points - points.mean(axis=0), flats.rent, rcond=1e-8)[0])
    index, weighted = NearestNeighbors(algorithm="brute").fit(points * slopes), flats.weights * flats.rent
    if parameters["n_neighbors"] == AUTO:
        nearest = index.kneighbors(n_neighbors=min(_MOST_NEIGHBOURS, len(flats) - 2), return_distance=False)
        left_out = weighted[nearest].cumsum(axis=1) / flats.weights[nearest].cumsum(axis=1)
        tuned["n_neighbors"] = int((flats.weights @ np.square(left_out - flats.rent[:, None])).argmin()) + 1
    count = (parameters | tuned)["n_neighbors"]

    def mean_of(answers: Floats, without: Indices | None) -> Floats:
        chosen = index.kneighbors(encode(answers) * slopes, count + (without is not None), return_distance=False)
        counted = np.ones(chosen.shape, dtype=bool) if without is None else chosen != without[:, None]
        counted &= counted.cumsum(axis=1) <= count
        return np.asarray((weighted[chosen] * counted).sum(axis=1) / (flats.weights[chosen] * counted).sum(axis=1))

    return Subject(lambda answers, _: mean_of(answers, None), tuned=tuned, left_out=Subject(mean_of))


def svr(training: Estimation, parameters: Parameters, _seed: int) -> Subject:
    from sklearn.svm import SVR

    flats, encode = training.flats, Encoder.of(training.flats, scaled=True)
    points, centre, spread = encode(flats.answers), flats.rent.mean(), flats.rent.std()
    tuned = {"gamma": 0.5 / float(points.var(axis=0).sum())} if parameters["gamma"] == AUTO else {}
    machine = SVR(**parameters | tuned).fit(points, (flats.rent - centre) / spread, flats.weights)
    support, gamma = machine.support_vectors_, machine.gamma
    # With the squared lengths as further columns, one product gives all distances: far faster than libsvm's loop.
    anchors = gamma * np.column_stack([2 * support, -np.ones(len(support)), -np.square(support).sum(axis=1)]).T

    def predict(answers: Floats, _: Indices) -> Floats:
        table = encode(answers)
        table = np.column_stack([table, np.square(table).sum(axis=1), np.ones(len(table))])
        parts = (table[start : start + _KERNEL_ROWS] for start in range(0, len(table), _KERNEL_ROWS))
        sums = np.concatenate([np.exp(part @ anchors) @ machine.dual_coef_[0] for part in parts])
        return np.asarray(centre + spread * (sums + machine.intercept_[0]), dtype=np.float64)

    return Subject(predict, tuned=tuned)


def mlp(training: Estimation, parameters: Parameters, seed: int) -> Subject:
    from sklearn.neural_network import MLPRegressor

    flats, encode = training.flats, Encoder.of(training.flats, scaled=True)
    centre, spread = flats.rent.mean(), flats.rent.std()
    network = MLPRegressor(**parameters, random_state=seed)
    network.fit(encode(flats.answers), (flats.rent - centre) / spread, sample_weight=flats.weights)
    return Subject(lambda answers, _: centre + spread * network.predict(encode(answers)))
