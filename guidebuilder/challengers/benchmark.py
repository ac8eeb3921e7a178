"""Runs every model on the same folds and turns their errors into risks."""

import operator
import warnings
from collections.abc import Sequence
from functools import reduce

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from guidebuilder.challengers.attacks import Attack, Losses, losses
from guidebuilder.challengers.models import CHALLENGERS
from guidebuilder.challengers.scores import Benchmark, Risks, Score
from guidebuilder.errors import GuidebuilderError, quoted, refuse, suggestion
from guidebuilder.model.flats import Flats
from guidebuilder.progress import Progress, silent
from guidebuilder.study import Study
from guidebuilder.tabulate.estimation import Estimation


def chosen_models(names: Sequence[str] | None) -> list[str]:
    """The models in the table's order. The spline is what they are measured against, so it always runs."""
    unknown = [name for name in names or () if name not in CHALLENGERS]
    refuse([f"There is no model {quoted(name)}. {suggestion(name, CHALLENGERS)}" for name in unknown])
    return [name for name in CHALLENGERS if names is None or name == "spline" or name in names]


def run_benchmark(study: Study, flats: Flats, progress: Progress = silent) -> Benchmark:
    settings = study.benchmark
    names = chosen_models(settings.models)
    folds = list(flats.folds(min(settings.folds, len(flats)), settings.seed))
    attacks = Attack.on_each_feature(flats, study.model.exclusive)
    tasks = [
        (name, Estimation(study, training, study.model.form), test, attacks, settings.seed)
        for name in names
        for training, test in folds
    ]
    # The regressions finish sooner than a worker starts. No memory maps: they would put flats on disk.
    workers = 1 if set(names) <= {"spline", "linear"} else -1
    parallel = Parallel(n_jobs=workers, return_as="generator", max_nbytes=None, batch_size=1)
    finished: dict[str, list[Losses]] = {name: [] for name in names}
    for done, (name, result) in enumerate(parallel(delayed(_run_fold)(*task) for task in tasks), 1):
        finished[name].append(result)
        progress("Challengers", done, len(tasks))
    scores = {name: _score(name, reduce(operator.add, parts), flats) for name, parts in finished.items()}
    return Benchmark(folds=len(folds), seed=settings.seed, models=scores)


def _run_fold(name: str, training: Estimation, test: Flats, attacks: list[Attack], seed: int) -> tuple[str, Losses]:
    challenger = CHALLENGERS[name]
    # One thread, so that sums are taken in one order however many cores there are.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        try:
            return name, losses(challenger.train(training, challenger.parameters, seed), test, attacks)
        except GuidebuilderError as error:
            raise GuidebuilderError(
                f"Model {name} cannot be fitted once a fold is held out. {error} "
                "More folds (benchmark.folds) hold out fewer flats."
            ) from None


def _score(name: str, total: Losses, flats: Flats) -> Score:
    def risk(squares: float) -> float:
        return float(np.sqrt(squares / flats.weights.sum()))

    by_feature = {
        feature.name: Risks(shared=risk(shared.max()), per_flat=risk(per_flat))
        for feature, shared, per_flat in zip(
            [f for f in flats.features if f.role == "legal"], total.shared, total.per_flat, strict=True
        )
    }
    standard = risk(total.standard)
    worst = Risks(shared=max(risks.shared for risks in by_feature.values()), per_flat=risk(total.per_flat_worst))
    return Score(
        standard_risk=standard,
        adversarial_risk=worst,
        rho=Risks(shared=worst.shared / standard, per_flat=worst.per_flat / standard),
        by_feature=by_feature,
        parameters=CHALLENGERS[name].parameters,
    )
