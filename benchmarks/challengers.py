"""The attacks beside a plain loop, and leave-one-out beside pyGAM."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from warnings import catch_warnings

import numpy as np
import pygam
from fit import pygam_terms
from studies import Kind, write
from threadpoolctl import threadpool_limits
from timing import seconds

from guidebuilder.arrays import Floats
from guidebuilder.challengers.attacks import Assault
from guidebuilder.challengers.subjects import Additive, Subject
from guidebuilder.challengers.table import CHALLENGERS
from guidebuilder.challengers.threats import Threats
from guidebuilder.challengers.training import train
from guidebuilder.model.flats import Flats
from guidebuilder.pipeline.stages import Stages
from guidebuilder.tabulate.estimation import Estimation


def corruptions(subject: Subject, flats: Flats, threats: Threats) -> Iterator[tuple[int, Floats, object]]:
    """Every wrong answer that a loop must try to reach the same result, and the flats for which it counts."""
    probes = {} if subject.forest else subject.probes(flats, threats.ranges(flats))
    for threat in threats.each:
        own = threat.corruptions(flats)
        yield from ((threat.row, values, allowed) for values, allowed in zip(own.values, own.allowed, strict=True))
        if not flats.features[threat.row].is_number:
            continue
        if forest := subject.forest:
            column = forest.encode.columns(threat.row).start
            cuts = [tree.threshold[(tree.left >= 0) & (tree.column == column)] for tree in forest.trees]
            points = np.unique(np.concatenate([*cuts, [np.inf]]).clip(*threat.ends))
        else:
            points = np.unique(probes[threat.row])
        yield from ((threat.row, np.full(len(flats), point), True) for point in points)


def plain_loop(subject: Subject, flats: Flats, threats: Threats) -> float:
    worst = np.zeros(len(flats))
    for row, values, allowed in corruptions(subject, flats, threats):
        answers = flats.answers.copy()
        answers[row] = values
        worst = np.maximum(worst, np.square(flats.rent - subject.predict(answers)) * np.asarray(allowed))
    return float(worst @ flats.weights)


def attack(subject: Subject, flats: Flats, threats: Threats) -> float:
    return float(Assault(subject, flats, threats).losses([(0, 0)], []).per_flat[-1])


def attacks(whole: Estimation, threats: Threats) -> None:
    learn, test = next(whole.flats.folds(10, 1))
    totals = np.zeros(2)
    for name in CHALLENGERS:
        subject = train(name, Estimation(whole.study, learn, whole.form))
        times, results = np.zeros(2), []
        for side, method in enumerate((attack, plain_loop)):
            start = perf_counter()
            results.append(method(subject, test, threats))
            times[side] = perf_counter() - start
        totals += times
        gap = results[0] / results[1] - 1
        assert abs(gap) < 1e-6, f"{name}: the attack and the loop differ by {gap:.0e}"
        print(f"  {name:<18} {1000 * times[0]:6.0f} ms {times[1] / times[0]:7.1f}x  differ by {gap:.0e}")
    print(f"attacks with one wrong answer, all models: {totals[1] / totals[0]:.0f} times as fast as the plain loop")


def leave_one_out(whole: Estimation, threats: Threats) -> None:
    flats = whole.flats

    def ours() -> None:
        subject = train("spline", Estimation(whole.study, flats, whole.form)).left_out
        assert isinstance(subject, Additive)
        attack(subject, flats, threats)

    def one_flat() -> None:
        own = flats.take(np.zeros(1, dtype=np.intp))
        model = pygam.LinearGAM(pygam_terms(len(flats.features))).fit(flats.answers.T[1:], flats.rent[1:])
        tried = [(threat.row, value) for threat in threats.each for value in threat.corruptions(own).values[:, 0]]
        table = np.tile(own.answers.T, (len(tried), 1))
        table[range(len(tried)), [row for row, _ in tried]] = [value for _, value in tried]
        model.predict(table)

    ratio = seconds(one_flat, 20) * len(flats) / seconds(ours, 5)
    print(f"the spline's leave-one-out risks: {ratio:,.0f} times as fast as pyGAM (20 of its refits, scaled up)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1), catch_warnings(action="ignore"):
        stages = Stages.from_files(write(Path(scratch), Kind(), 3400, seed=7))
        print(f"{len(stages.sample.flats):,} flats")
        for compare in (attacks, leave_one_out):
            compare(stages.estimation, Threats.of(stages.study, stages.sample.flats))
