"""The work that runs in parallel: each model on all flats, and all models on each held-out part."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from guidebuilder.arrays import Floats, Indices
from guidebuilder.challengers.attacks import Assault, Losses, Plan
from guidebuilder.challengers.forest import Forest
from guidebuilder.challengers.regressions import Parameters, has_closed_form
from guidebuilder.challengers.scores import Estimate, Forgery
from guidebuilder.challengers.subjects import Additive, Subject
from guidebuilder.challengers.table import CHALLENGERS
from guidebuilder.challengers.threats import Threats
from guidebuilder.challengers.training import parameters_of, train, train_with
from guidebuilder.tabulate.estimation import Estimation
from guidebuilder.tabulate.groups import Group

T = TypeVar("T")

_PLANNING_FLATS = 100
_FORGED_SHARES = (0.01, 0.02, 0.05)
_SHIFT_FLATS = 5000


@dataclass(frozen=True)
class Failure:
    message: str


@dataclass(frozen=True)
class HeldOut:
    rows: Indices
    predictions: Floats
    losses: Losses
    tuned: Parameters


@dataclass(frozen=True)
class Whole:
    """A model fitted to all flats. `left_out` is its leave-one-out result, where that needs no refits."""

    predictions: Floats
    tuned: Parameters
    plan: Plan
    ks: tuple[int, ...]
    additive: bool
    exact: bool
    forest: Forest | None
    forgeries: tuple[Forgery, ...]
    left_out: HeldOut | None


@cache
def _threads() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it has a thread pool of its own, which must be loaded to be limited)

    return ThreadpoolController()


def guarded(task: Callable[..., T], *arguments: object) -> T | Failure:
    """On one thread, so that sums are taken in one order however many cores there are."""
    with _threads().limit(limits=1), warnings.catch_warnings():
        warnings.resetwarnings()  # scikit-learn sets up each filter anew for each tree
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "Training interrupted")  # or a network would go on with half its training
        try:
            return task(*arguments)
        except Exception as error:  # a challenger's failure is a result, and stops nothing else
            if isinstance(error.__context__, KeyboardInterrupt):
                raise error.__context__ from None
            return Failure(" ".join(str(error).split())[:400] or type(error).__name__)


def load_libraries() -> None:
    """It stands here, so that a worker imports no more than its trials need. XGBoost adds next to nothing."""
    import sklearn.ensemble  # noqa: F401


def estimate_of(name: str, whole: Estimation) -> Estimate:
    protocol, challenger = whole.study.benchmark.protocol, CHALLENGERS[name]
    if protocol != "loo":
        return protocol
    subsampled = len(whole.flats) > (challenger.most_flats or np.inf)
    return (
        "refits" if subsampled or (name == "spline" and not has_closed_form(whole)) else challenger.shortcut or "refits"
    )


def on_all_flats(name: str, whole: Estimation, threats: Threats, groups: Sequence[Group]) -> Whole:
    flats, subject = whole.flats, train(name, whole)
    predictions = _finite(subject.predict(flats.answers))
    # The sample's order is that of a hash, so its first flats are as good as random ones.
    plan = Assault(subject, flats.take(np.arange(min(len(flats), _PLANNING_FLATS))), threats).plan()
    additive, count = isinstance(subject, Additive), len(threats.each)
    wanted = range(2, count + 1) if additive or name == "guide" else whole.study.benchmark.k
    ks = tuple(sorted({min(k, count) for k in wanted} - {1}))
    left_out = None
    if estimate_of(name, whole) in ("closed_form", "out_of_bag") and subject.left_out:
        assault = Assault(subject.left_out, flats, threats)
        left_out = HeldOut(np.arange(len(flats)), assault.predictions, assault.losses(plan, ks), {})
    forgeries = tuple(_forgeries(name, whole, subject, predictions, groups))
    forest = subject.forest and replace(subject.forest)  # without its cached leaves, as it is sent to another process
    return Whole(predictions, subject.tuned, plan, ks, additive, subject.exact, forest, forgeries, left_out)


def on_held_out(
    whole: Estimation, rows: Indices, threats: Threats, plans: Mapping[str, tuple[Plan, tuple[int, ...]]]
) -> dict[str, HeldOut | Failure]:
    learn, test = whole.flats.split(np.isin(np.arange(len(whole.flats)), rows))
    training = replace(whole, flats=learn, final=False)

    def trial(name: str) -> HeldOut:
        subject = train(name, training)
        assault = Assault(subject, test, threats)
        return HeldOut(rows, _finite(assault.predictions), assault.losses(*plans[name]), subject.tuned)

    return {name: guarded(trial, name) for name in plans}


def _finite(predictions: Floats) -> Floats:
    if not (np.abs(predictions) < 1e6).all():
        raise ValueError("Its predictions diverge.")
    return predictions


def _forgeries(
    name: str, whole: Estimation, honest: Subject, predictions: Floats, groups: Sequence[Group]
) -> list[Forgery]:
    """The same flats are forged for every model, which is refitted with the parameters that it had chosen."""
    flats, settings = whole.flats, whole.study.benchmark
    parameters = parameters_of(name, whole.study)
    parameters |= {
        key: value for key, value in honest.tuned.items() if key in (*parameters, *CHALLENGERS[name].further)
    }
    order = np.random.RandomState(settings.seed + 1).permutation(len(flats))
    watched = slice(_SHIFT_FLATS)
    members = {group.name: rows for group in groups if (rows := group.members[watched]).sum() >= 30}
    members = members or {"": np.ones(len(flats.rent[watched]), dtype=bool)}
    found = []
    for share, amount in ((s, sign * settings.forged_amount) for sign in (1, -1) for s in _FORGED_SHARES):
        rent = flats.rent * (1 + amount * (order < max(1, round(share * len(flats)))))
        forged = train_with(name, Estimation(whole.study, replace(flats, rent=rent), whole.form), parameters)
        shifts, weights = (
            _finite(forged.predict(flats.answers[:, watched])) - predictions[watched],
            flats.weights[watched],
        )
        by_group = {label: round(np.average(shifts[rows], weights=weights[rows]), 9) for label, rows in members.items()}
        worst = max(by_group, key=lambda label: abs(by_group[label]))
        mean = np.average(shifts, weights=weights)
        found.append(
            Forgery(share=share, amount=amount, mean_shift=mean, worst_shift=by_group[worst], worst_group=worst)
        )
    return found
