"""Two other libraries refit each stage of the model."""

import warnings
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from guidebuilder.arrays import Floats
from guidebuilder.model.fit import Fit
from guidebuilder.model.flats import Flats, root_mean_square
from guidebuilder.model.regression import Regression
from guidebuilder.records import Figure, Record

_SMOOTHING_GRID = np.logspace(-2, 4, 7)
_EDGE_SHARE = 0.05


class Opinion(Record):
    """Differences from our rents, in cents per m², over the sample's flats.

    `curve` is the one that differs most where the rents do, and `at_edge` says whether that flat is among the
    outer twentieth at either end of it. `edf` is the other library's, to set beside the model's.
    """

    largest_cents: Figure
    rms_cents: Figure
    edf: Figure | None = None
    curve: str | None = None
    at_edge: bool | None = None


@dataclass(frozen=True)
class _Refit:
    fitted: Floats
    edf: float
    curves: dict[str, Floats]


def second_opinions(fit: Fit) -> dict[str, Opinion]:
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return {"statsmodels": statsmodels_opinion(fit), "pygam": pygam_opinion(fit)}


def _sizes(fit: Fit, differences: Floats) -> dict[str, float]:
    figures = {"largest": np.abs(differences).max(), "rms": root_mean_square(differences, fit.flats.weights)}
    return {f"{name}_cents": round(100 * float(figure), 6) for name, figure in figures.items()}


def statsmodels_opinion(fit: Fit) -> Opinion:
    """On our design matrix, with the penalty as further rows. It checks the arithmetic, so it should agree."""
    from statsmodels.regression.linear_model import WLS

    fitted = []
    for stage in fit.stages:
        width = len(stage.penalty)
        matrix = np.vstack([stage.matrix.T, np.diag(np.sqrt(stage.penalty))])
        response, weights = np.append(stage.response, np.zeros(width)), np.append(stage.weights, np.ones(width))
        solved = WLS(response, matrix, weights, hasconst=False).fit(method="qr")
        fitted.append(solved.params @ stage.matrix / stage.matrix[0])
    return Opinion.model_validate(_sizes(fit, fit.rents(fitted) - fit.fitted))


def pygam_opinion(fit: Fit) -> Opinion:
    """With its own basis and smoothing. It checks how much depends on those."""
    refits = [_pygam(stage, fit.flats) for stage in fit.stages]
    differences = fit.rents([refit.fitted for refit in refits]) - fit.fitted
    found = {**_sizes(fit, differences), "edf": sum(refit.edf for refit in refits) - len(refits) + 1}
    if not (curves := {name: gap for refit in refits for name, gap in refit.curves.items()}):
        return Opinion.model_validate(found)
    worst = np.abs(differences).argmax()
    curve = max(curves, key=lambda name: abs(curves[name][worst]))
    answers = fit.flats[curve.partition(":")[0]]
    at_edge = min((answers <= answers[worst]).mean(), (answers >= answers[worst]).mean()) < _EDGE_SHARE
    return Opinion.model_validate(found | {"curve": curve, "at_edge": bool(at_edge)})


def _pygam(stage: Regression, flats: Flats) -> _Refit:
    import pygam

    response, weights = stage.response / stage.matrix[0], stage.weights * stage.matrix[0] ** 2
    columns: list[Floats] = []
    terms, curves = pygam.terms.TermList(), {}
    for term in stage.terms:
        if term.spline:
            curves[len(terms)] = term
            size = max(len(term.spline.knots) + 2, 5)
            terms += pygam.s(len(columns), n_splines=size, by=len(columns) + 1 if term.condition else None)
            columns += [flats.answers[term.source], term.applies(flats.answers) * np.ones(len(flats))]
        else:
            for row in stage.matrix[term.rows] / stage.matrix[0]:
                terms += pygam.l(len(columns), penalties=None)
                columns.append(row)
    if not columns:
        return _Refit(np.full(len(flats), np.average(response, weights=weights)), 1, {})
    table = np.column_stack(columns)
    other = pygam.LinearGAM(terms)
    other.gridsearch(table, response, weights, lam=_SMOOTHING_GRID if curves else [1, 2], progress=False)
    gaps = {}
    for index, term in curves.items():
        gap = (
            other.partial_dependence(index, table)
            - stage.coefficients[term.rows] @ stage.matrix[term.rows] / stage.matrix[0]
        )
        applies = term.applies(flats.answers) * np.ones(len(flats))
        gaps[term.names[0]] = gap - applies * np.average(gap, weights=applies)
    return _Refit(other.predict(table), other.statistics_["edof"], gaps)
