"""The model's effects with their uncertainty (§ 14 Abs. 2 MsV)."""

from dataclasses import asdict

import numpy as np

from guidebuilder.evidence.bins import Bin, histogram
from guidebuilder.model.design import Term
from guidebuilder.model.fit import Fit, root_mean_square
from guidebuilder.model.flats import Flats
from guidebuilder.model.inference import Inference
from guidebuilder.records import Figure, Record
from guidebuilder.study import Study

_CURVE_POINTS = 61


class Coefficient(Record):
    """`cases` counts the flats to which the amount applies."""

    estimate: Figure
    std_error: Figure
    p_value: Figure
    lower: Figure
    upper: Figure
    classical_std_error: Figure
    cases: int


class Curve(Record):
    x: tuple[Figure, ...]
    effect: tuple[Figure, ...]
    margin: tuple[Figure, ...]


class Smooth(Record):
    edf: Figure
    max_edf: int
    p_value: Figure
    curve: Curve
    flats: tuple[Bin, ...]


class ModelSummary(Record):
    """`p_values` tests each feature as a whole."""

    coefficients: dict[str, Coefficient]
    smooths: dict[str, Smooth]
    p_values: dict[str, Figure]
    edf: Figure
    adjusted_r2: Figure
    rmse: Figure
    loo_rmse: Figure
    rent_deviation: Figure


def summarise_model(study: Study, flats: Flats, fit: Fit) -> ModelSummary:
    inference = Inference.of(fit, study.model.errors, study.model.significance)
    classical = Inference.of(fit, "classical").estimates()
    cases = _cases(flats)
    coefficients = {
        name: Coefficient(
            **asdict(estimate),
            classical_std_error=classical[name].std_error,
            cases=cases.get(name, len(flats)),
        )
        for name, estimate in inference.estimates().items()
    }
    terms = {term.feature.name: term for term in fit.model.terms}
    p_values = {
        name: coefficients[name].p_value if name in coefficients else inference.p_value(term)
        for name, term in terms.items()
    }
    return ModelSummary(
        coefficients=coefficients,
        smooths={name: _smooth(term, flats, fit, inference) for name, term in terms.items() if term.spline},
        p_values=p_values,
        edf=fit.edf.sum(),
        adjusted_r2=fit.adjusted_r2,
        rmse=root_mean_square(fit.residuals, fit.weights),
        loo_rmse=fit.loo_rmse,
        rent_deviation=root_mean_square(flats.rent - np.average(flats.rent, weights=fit.weights), fit.weights),
    )


def _cases(flats: Flats) -> dict[str, int]:
    cases = {}
    for feature, answers in zip(flats.features, flats.answers, strict=True):
        if feature.kind == "flag":
            cases[feature.name] = int(answers.sum())
        for position, level in enumerate(feature.levels):
            cases[f"{feature.name}={level}"] = int((answers == position).sum())
    return cases


def _smooth(term: Term, flats: Flats, fit: Fit, inference: Inference) -> Smooth:
    answers = flats[term.feature.name]
    x = np.linspace(answers.min(), answers.max(), _CURVE_POINTS)
    return Smooth(
        edf=fit.edf[term.rows].sum(),
        max_edf=len(fit.edf[term.rows]),
        p_value=inference.p_value(term),
        curve=Curve(
            x=tuple(x),
            effect=tuple(fit.model.effect(term, x).round(6)),
            margin=tuple(inference.margins(term, x).round(6)),
        ),
        flats=histogram(answers),
    )
