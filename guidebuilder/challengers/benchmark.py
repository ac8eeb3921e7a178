"""Runs every model on the same flats and folds, and gathers the results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed

from guidebuilder.arrays import Floats, Indices
from guidebuilder.challengers.explanation import explain
from guidebuilder.challengers.levers import find_levers
from guidebuilder.challengers.scores import Benchmark, Lever
from guidebuilder.challengers.scoring import correlations, scores
from guidebuilder.challengers.table import CHALLENGERS, chosen_models
from guidebuilder.challengers.threats import Threats, plausible_error
from guidebuilder.challengers.trials import (
    Failure,
    HeldOut,
    Whole,
    estimate_of,
    guarded,
    load_libraries,
    on_all_flats,
    on_held_out,
)
from guidebuilder.errors import GuidebuilderError, listing
from guidebuilder.progress import Phase, Progress, silent
from guidebuilder.study import Study
from guidebuilder.tabulate.estimation import Estimation
from guidebuilder.tabulate.groups import groups

_QUICK = {"spline", "guide", "linear", "ridge", "lasso", "elastic_net", "huber", "tree"}  # sooner than a worker starts
_MOST_REFITS = 10_000
_SHALLOW = ("gradient_boosting", "xgboost")


def run_benchmark(whole: Estimation, limits: Floats, progress: Progress = silent, jobs: int | None = None) -> Benchmark:
    """`limits` has each flat's lowest and highest rent that would not be flagged. `jobs` changes no result."""
    study, flats, settings = whole.study, whole.flats, whole.study.benchmark
    names, threats, watched = chosen_models(study), Threats.of(study, flats), list(groups(whole))
    _require_feasible(whole, names)
    bare = replace(whole, final=False)  # without its cached results, as it is sent to each worker

    def run(title: str, tasks: Sequence[Any]) -> Iterator[Any]:
        progress(title, 0, len(tasks))
        for done, result in enumerate(_started(tasks, _workers(study, jobs)), 1):
            progress(title, done, len(tasks))
            yield result

    # The slowest come first, so that no core is left waiting at the end.
    order = sorted(names, key=lambda name: (name in _QUICK, "n_estimators" not in CHALLENGERS[name].parameters))
    tasks = [delayed(guarded)(on_all_flats, name, bare, threats, watched) for name in order]
    finished = dict(zip(order, run(Phase.CHALLENGERS, tasks), strict=True))
    fitted = {name: finished[name] for name in names}
    failed = {name: result.message for name, result in fitted.items() if isinstance(result, Failure)}
    wholes: dict[str, Whole] = {name: result for name, result in fitted.items() if name not in failed}
    parts = {name: [result.left_out] if result.left_out else [] for name, result in wholes.items()}
    plans = {name: (result.plan, result.ks) for name, result in wholes.items() if not result.left_out}
    splits = _splits(whole)
    for results in run(Phase.HELD_OUT, [delayed(on_held_out)(bare, rows, threats, plans) for rows in splits if plans]):
        for name, result in results.items():
            if isinstance(result, HeldOut):
                parts[name].append(result)
            else:
                failed.setdefault(name, result.message)
    if "spline" in failed:
        raise GuidebuilderError(f"The model cannot be fitted once flats are held out. {failed['spline']}")
    models = scores(whole, threats, {name: (wholes[name], parts[name]) for name in wholes if name not in failed})

    by_risk = sorted(models, key=lambda name: models[name].standard_risk)
    forests = [(name, forest) for name in by_risk if (forest := wholes[name].forest)]
    shallow = [entry for entry in forests if entry[0] in _SHALLOW] or forests
    last = {"shap": (explain, bare, forests[0], shallow[0])} if forests else {}
    extras = dict(
        zip(
            [*last, "levers"],
            run(Phase.EXPLANATIONS, [delayed(guarded)(*task) for task in (*last.values(), (_levers, bare, limits))]),
            strict=True,
        )
    )
    failed |= {name: extras.pop(name).message for name in list(extras) if isinstance(extras[name], Failure)}
    errors = {name: plausible_error(study, flats, name) for name in models["spline"].by_feature}
    return Benchmark(
        protocol=settings.protocol,
        folds=len(splits),
        held_out_flats=sum(map(len, splits)),
        seed=settings.seed,
        models=models,
        failed=failed,
        plausible={name: f"{100 * size:g}%" if relative else f"{size:g}" for name, (size, relative) in errors.items()},
        levers=extras.get("levers", ()),
        explanation=extras.get("shap"),
        correlations=correlations(flats),
    )


@contextmanager
def workers_starting(study: Study, jobs: int | None) -> Iterator[None]:
    """While this process does the block's work, the other cores load the challengers' libraries."""
    workers = _workers(study, jobs)
    loading = _started([delayed(guarded)(load_libraries)] * workers * (workers > 1), workers)
    try:
        yield
    except GuidebuilderError:
        list(loading)  # dropping them would print a warning above the refusal
        raise
    list(loading)


def _require_feasible(whole: Estimation, names: Sequence[str]) -> None:
    """A refit for each flat is the only work that grows with the square of the sample."""
    refitted = [name for name in names if estimate_of(name, whole) == "refits"]
    if refitted and len(whole.flats) > _MOST_REFITS:
        raise GuidebuilderError(
            f"Leave-one-out would fit these models {len(whole.flats):,} times, and the limit is {_MOST_REFITS:,}: "
            f'{listing(refitted)}. Use the protocol "kfold", or keep to models with a shortcut.'
        )


def _workers(study: Study, jobs: int | None) -> int:
    names, settings = chosen_models(study), study.benchmark
    quick = set(names) <= _QUICK and settings.protocol != "loo" and settings.tuning == "quick" and not settings.grids
    return min(jobs or (1 if quick else cpu_count()), len(names) + settings.folds)


def _started(tasks: Sequence[Any], workers: int) -> Iterator[Any]:
    # No memory maps: they would put flats on disk.
    results: Iterator[Any] = Parallel(workers if tasks[1:] else 1, return_as="generator", max_nbytes=None)(tasks)
    return results


def _splits(whole: Estimation) -> list[Indices]:
    """The rows that are held out together."""
    flats, settings = whole.flats, whole.study.benchmark
    if settings.protocol == "loo":
        return list(np.arange(len(flats))[:, None])
    if settings.protocol == "holdout":
        # The last fold, as the first has the largest cluster.
        *_, last = flats.fold_masks(10, settings.seed)
        return [np.flatnonzero(last)]
    return [np.flatnonzero(rows) for rows in flats.fold_masks(settings.folds, settings.seed)]


def _levers(whole: Estimation, limits: Floats) -> tuple[Lever, ...]:
    return tuple(found.lever for found in find_levers(whole, limits))
