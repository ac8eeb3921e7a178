"""Trains one challenger. Imputation, scaling and every choice of parameters see the training flats alone."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from guidebuilder.challengers.regressions import INNER_FOLDS, Parameters
from guidebuilder.challengers.subjects import Subject
from guidebuilder.challengers.table import CHALLENGERS
from guidebuilder.study import Study
from guidebuilder.tabulate.estimation import Estimation

OWN_MODELS = ("spline", "guide")


def parameters_of(name: str, study: Study) -> Parameters:
    return CHALLENGERS[name].parameters | study.benchmark.parameters.get(name, {})


def grid_of(name: str, study: Study) -> dict[str, Any]:
    """The study's own grid; else, if tuning is thorough, the table's without what the study has fixed."""
    settings = study.benchmark
    default = CHALLENGERS[name].grid if settings.tuning == "thorough" else {}
    fixed = settings.parameters.get(name, {})
    return settings.grids.get(name) or {key: values for key, values in default.items() if key not in fixed}


def train(name: str, training: Estimation) -> Subject:
    parameters, grid = parameters_of(name, training.study), grid_of(name, training.study)
    chosen: Parameters = {}
    if grid:
        folds = list(training.flats.folds(INNER_FOLDS, training.study.benchmark.seed))

        def error(choice: Parameters) -> float:
            predictions = (
                train_with(name, replace(training, flats=learn, final=False), parameters | choice).predict(test.answers)
                for learn, test in folds
            )
            return sum(float(t.weights @ np.square(t.rent - p)) for (_, t), p in zip(folds, predictions, strict=True))

        chosen = min((dict(zip(grid, values, strict=True)) for values in product(*grid.values())), key=error)
    subject = train_with(name, training, parameters | chosen)
    subject.tuned = chosen | subject.tuned
    return subject


def train_with(name: str, training: Estimation, parameters: Parameters) -> Subject:
    challenger, settings, flats = CHALLENGERS[name], training.study.benchmark, training.flats
    if name in OWN_MODELS:
        return challenger.train(training, parameters, settings.seed)
    if challenger.most_flats and len(flats) > challenger.most_flats:
        flats = flats.take(
            np.sort(np.random.RandomState(settings.seed).permutation(len(flats))[: challenger.most_flats])
        )
    response = np.log(flats.rent) if settings.log_response else flats.rent
    learning = replace(flats, rent=response, weights=flats.weights / flats.weights.mean())
    subject = challenger.train(replace(training, flats=learning), parameters, settings.seed)
    if settings.log_response:
        # The exponential of a mean logarithm is too low, so the factor restores the mean rent in euros.
        subject.log_factor = float(
            flats.weights @ flats.rent / (flats.weights @ np.exp(subject.predict_raw(flats.answers)))
        )
        if subject.left_out:
            subject.left_out.log_factor = subject.log_factor
    return subject
