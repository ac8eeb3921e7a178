"""The model's effects with their uncertainty (§ 14 Abs. 2 MsV)."""

import numpy as np

from guidebuilder.evidence.bins import Bin, histogram
from guidebuilder.guide.forms import Form
from guidebuilder.model.design import Term, effect_name
from guidebuilder.model.fit import Fit, Unit
from guidebuilder.model.flats import root_mean_square
from guidebuilder.model.inference import INTERCEPT, Inference
from guidebuilder.records import Figure, Record
from guidebuilder.tabulate.estimation import Estimation

_CURVE_POINTS = 61


class Coefficient(Record):
    """`cases` counts the flats to which the amount applies."""

    estimate: Figure
    std_error: Figure
    df: Figure
    p_value: Figure
    lower: Figure
    upper: Figure
    classical_std_error: Figure | None
    unit: Unit
    cases: int


class Curve(Record):
    """`margin` is half the width of the simultaneous band."""

    x: tuple[Figure, ...]
    effect: tuple[Figure, ...]
    std_error: tuple[Figure, ...]
    margin: tuple[Figure, ...]


class Smooth(Record):
    edf: Figure
    max_edf: int
    p_value: Figure
    unit: Unit
    curve: Curve
    flats: tuple[Bin, ...]


class ModelSummary(Record):
    """`p_values` tests each effect as a whole. For the table method, all this is of the accompanying regression."""

    form: Form
    coefficients: dict[str, Coefficient]
    smooths: dict[str, Smooth]
    p_values: dict[str, Figure]
    edf: Figure
    adjusted_r2: Figure
    rmse: Figure
    loo_rmse: Figure
    rent_deviation: Figure


def summarise_model(estimation: Estimation) -> ModelSummary:
    fit, inference, flats = estimation.fit, estimation.inference, estimation.flats
    model, count, edf = fit.model, len(flats), float(fit.edf.sum())
    classical = Inference(fit, "classical").estimates() if len(fit.stages) == 1 else {}
    owners = {name: term for term in model.terms for name in term.names}
    cases = {name: number for term in model.terms for name, number in zip(term.names, _cases(term, fit), strict=True)}
    coefficients = {
        name: Coefficient(
            **vars(estimate),
            classical_std_error=classical[name].std_error if classical else None,
            unit=model.unit(owners.get(name)),
            cases=count if name == INTERCEPT else cases[name],
        )
        for name, estimate in inference.estimates().items()
    }
    smooths = {term.names[0]: _smooth(term, estimation) for term in model.terms if term.spline}
    p_values = {}
    for effect in model.spec.effects:
        names = [name for term in fit.model.terms_of(effect) for name in term.names]
        single = (coefficients | smooths)[names[0]]
        p_values[effect_name(effect)] = inference.p_value(fit.model.terms_of(effect)) if names[1:] else single.p_value
    rmse = root_mean_square(flats.rent - fit.fitted, flats.weights)
    deviation = root_mean_square(flats.rent - flats.mean_rent, flats.weights)
    return ModelSummary(
        form=estimation.form,
        coefficients=coefficients,
        smooths=smooths,
        p_values=p_values,
        edf=edf,
        adjusted_r2=1 - (rmse / deviation) ** 2 * (count - 1) / (count - edf),
        rmse=rmse,
        loo_rmse=fit.loo_rmse,
        rent_deviation=deviation,
    )


def _cases(term: Term, fit: Fit) -> list[int]:
    applies = np.broadcast_to(term.applies(fit.flats.answers), len(fit.flats))
    if term.feature.is_number:
        return [int(applies.sum())]
    return [int(count) for count in term.encode(fit.flats.answers[term.source]) @ applies]


def _smooth(term: Term, estimation: Estimation) -> Smooth:
    fit, inference, name = estimation.fit, estimation.inference, term.feature.name
    answers = fit.flats.answers[term.source]
    scale = estimation.layout.scale(name)
    x = np.linspace(float(scale.start), float(scale.end), _CURVE_POINTS)
    effect, std_error, margin = (tuple(line.round(6)) for line in inference.curve(term, x))
    return Smooth(
        edf=fit.edf[term.rows].sum(),
        max_edf=len(fit.edf[term.rows]),
        p_value=inference.p_value([term]),
        unit=fit.model.unit(term),
        curve=Curve(x=tuple(x), effect=effect, std_error=std_error, margin=margin),
        flats=histogram(answers[np.broadcast_to(term.applies(fit.flats.answers), len(answers)) > 0], (x[0], x[-1])),
    )
