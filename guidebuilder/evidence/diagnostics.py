"""Checks on the regression's design and residuals."""

import numpy as np

from guidebuilder.model.design import effect_name
from guidebuilder.model.fit import Fit
from guidebuilder.model.inference import term_rows
from guidebuilder.model.regression import Regression
from guidebuilder.records import Figure, Record


class Diagnostics(Record):
    """`concurvity` is the largest share of any shape of a curve that the other terms can imitate.

    `inflation` is the largest variance inflation factor among an effect's amounts. Residuals are those of the last
    stage, so a model of the variance is already allowed for.
    """

    concurvity: dict[str, Figure]
    inflation: dict[str, Figure]
    unequal_variance_p: Figure
    normality_p: Figure
    skewness: Figure
    excess_kurtosis: Figure


def diagnose(fit: Fit, area: str) -> Diagnostics:
    from statsmodels.stats.diagnostic import het_breuschpagan
    from statsmodels.stats.stattools import jarque_bera

    concurvity: dict[str, float] = {}
    inflation: dict[str, float] = {}
    for stage in fit.stages:
        _overlaps(stage, concurvity, inflation)
    residuals = fit.stages[-1].residuals
    suspects = np.column_stack([np.ones(len(residuals)), fit.fitted, 1 / fit.flats[area]])
    _, normality_p, skewness, kurtosis = jarque_bera(residuals)
    return Diagnostics(
        concurvity=concurvity,
        inflation=inflation,
        unequal_variance_p=het_breuschpagan(residuals, suspects)[1],
        normality_p=normality_p,
        skewness=skewness,
        excess_kurtosis=kurtosis - 3,
    )


def _overlaps(stage: Regression, concurvity: dict[str, float], inflation: dict[str, float]) -> None:
    inverse = np.linalg.inv(stage.gram)
    centred = stage.gram - np.outer(stage.gram[0], stage.gram[0]) / stage.gram[0, 0]
    for term in stage.terms:
        if term.spline:
            own = np.ix_(term_rows([term]), term_rows([term]))
            concurvity[term.names[0]] = 1 - 1 / np.linalg.eigvals(inverse[own] @ stage.gram[own]).real.max()
        else:
            name, factors = effect_name(term.effect), (inverse.diagonal() * centred.diagonal())[term.rows]
            inflation[name] = max(inflation.get(name, 0), factors.max())
