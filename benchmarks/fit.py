"""AdditiveRegressor.fit beside its peers. Needs Rscript with mgcv on the PATH.

ours     REML smoothing, robust standard errors (HC3, or CR2 for clusters) with their degrees of freedom, and the
         leave-one-out error, from a pandas frame
gam      mgcv with REML, the same splines and model-based standard errors. It knows no clusters
bam      the same with discrete=TRUE, which rounds the numbers to a grid
pyGAM    P-splines with 10 functions; its default search of 11 penalties, each shared by all curves
GLMGam   statsmodels' B-splines with 10 functions; ONE fit at a fixed penalty, without a search for it

Memory is the peak that one fit adds, as tracemalloc or R's gc() counts it. Neither sees a library's own C arrays.
"""

import argparse
import os
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import pygam
from statsmodels.gam.api import BSplines, GLMGam
from surveys import flats, weights_and_landlords, with_curves
from threadpoolctl import threadpool_limits

from guidebuilder import AdditiveRegressor

RSCRIPT = ["Rscript", str(Path(__file__).with_suffix(".R"))]
BUDGET = 1.0  # seconds of timed runs for each side, or four times that to get three runs. One run before is not timed
LARGE = 100_000  # from here, gam and the Python peers take minutes

# Flats, features, splines, and how they were sampled. Areas have two decimals.
CASES = [
    (500, 19, 2, ""),
    (3000, 19, 2, ""),
    (3000, 19, 2, ""),
    (3000, 19, 2, ""),
    (3000, 60, 2, ""),
    (3000, 19, 5, ""),
    (3000, 19, 2, "weights"),
    (3000, 19, 2, "weights and clusters"),
    (30_000, 19, 2, ""),
    (30_000, 60, 5, "weights"),
    (30_000, 19, 2, "weights and clusters"),
    (1_000_000, 19, 2, ""),
]


@dataclass(frozen=True)
class Survey:
    name: str
    table: pd.DataFrame
    splines: list[str]
    weights: pd.Series | None = None
    clusters: pd.Series | None = None

    @property
    def linear(self) -> list[str]:
        return [name for name in self.table.columns if name not in ("rent", "location", *self.splines)]


@dataclass(frozen=True)
class Cost:
    megabytes: float
    runs: list[float]
    note: str = ""


def surveys(munich: Path | None, first_seed: int) -> Iterator[Survey]:
    if munich:
        table = pd.read_csv(munich).drop(columns=["rent", "district"]).rename(columns={"rentsqm": "rent"})
        yield Survey("Munich 1999", table, ["area", "yearc"])
    for seed, (count, features, curves, sampling) in enumerate(CASES, first_seed):
        table, design = with_curves(flats(count, features, seed), curves - 2, seed), weights_and_landlords(count, seed)
        yield Survey(
            f"{count:,} x {features}, {curves} splines, seed {seed}" + f", {sampling}" * bool(sampling),
            table,
            ["area", "year", *table.filter(like="number").columns],
            design["weight"] if "weights" in sampling else None,
            design["landlord"] if "clusters" in sampling else None,
        )


def measured(task: Callable[[], object], cpu: bool) -> Cost:
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    clock, runs = time.process_time if cpu else time.perf_counter, list[float]()
    while sum(runs) < BUDGET * (4 if len(runs) < 3 else 1):
        start = clock()
        task()
        runs.append(clock() - start)
    return Cost(peak / 1e6, runs)


def ours(survey: Survey, cpu: bool) -> Cost:
    features, model = survey.table.drop(columns="rent"), AdditiveRegressor(survey.splines, ["location"])
    return measured(partial(model.fit, features, survey.table["rent"], survey.weights, survey.clusters), cpu)


def mgcv(function: str, survey: Survey, cpu: bool) -> Cost:
    table = survey.table.assign(weight=1.0 if survey.weights is None else survey.weights)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "columns.txt").write_text("".join(f"{column}\n" for column in table.columns))
        table.to_numpy(np.float64).T.tofile(folder / "flats.bin")
        subprocess.run([*RSCRIPT, name, function, "cpu" if cpu else "wall", str(BUDGET), *survey.splines], check=True)
        costs, rents, errors = (np.fromfile(folder / f"{part}.bin") for part in ("costs", "rents", "errors"))
    features, model = survey.table.drop(columns="rent"), AdditiveRegressor(survey.splines, ["location"])
    model.set_params(errors="classical").fit(features, table["rent"], survey.weights)
    error_gap = np.abs([model.coefficients_[name]["std_error"] for name in survey.linear] - errors).max()
    note = f"rents within {np.abs(model.predict(features) - rents).max():.0e}, classical errors within {error_gap:.0e}"
    return Cost(costs[0], costs[1:].tolist(), note)


def pygam_terms(columns: int, curves: int = 2) -> object:
    """For the curves' columns, then the location, then all others."""
    splines = (pygam.s(at, n_splines=10) for at in range(curves))
    return reduce(add, [*splines, pygam.f(curves), *map(pygam.l, range(curves + 1, columns))])


def pygam_search(survey: Survey, cpu: bool) -> Cost:
    columns = survey.table[[*survey.splines, "location", *survey.linear]].to_numpy()
    terms = pygam_terms(columns.shape[1], len(survey.splines))
    rent, weights = survey.table["rent"], survey.weights
    return measured(lambda: pygam.LinearGAM(terms).gridsearch(columns, rent, weights=weights, progress=False), cpu)


def glmgam(survey: Survey, cpu: bool) -> Cost:
    table, count = survey.table, len(survey.splines)
    linear = pd.get_dummies(table[["location", *survey.linear]], columns=["location"], dtype=float)

    def fit() -> object:
        basis = BSplines(table[survey.splines], df=[10] * count, degree=[3] * count)
        return GLMGam(table["rent"], linear, smoother=basis, alpha=[1.0] * count).fit().bse

    return measured(fit, cpu)


def skipped(side: str, survey: Survey) -> str:
    if side == "GLMGam" and survey.weights is not None:
        return "it ignores weights"
    return "it would take minutes" if side not in ("ours", "bam") and len(survey.table) >= LARGE else ""


def compare(survey: Survey, cpu: bool) -> None:
    print(f"\n{survey.name}")
    sides: dict[str, Callable[[Survey, bool], Cost]] = {"ours": ours}
    sides |= {"gam": partial(mgcv, "gam"), "bam": partial(mgcv, "bam"), "pyGAM": pygam_search, "GLMGam": glmgam}
    times = {}
    for side, measure in sides.items():
        if reason := skipped(side, survey):
            print(f"  {side:<7} skipped: {reason}")
            continue
        cost = measure(survey, cpu)
        times[side] = min(cost.runs) if cpu else median(cost.runs)
        figures = f"{1000 * times[side]:9.1f} ms {times[side] / times['ours']:7.1f}x {cost.megabytes:7.1f} MB"
        print(f"  {side:<7}{figures} {len(cost.runs):4} runs   {cost.note}".rstrip(), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("munich", nargs="?", type=Path, help="the Munich survey of 1999 as CSV, to time as well")
    parser.add_argument("--seed", type=int, default=101, help="of the first survey; each further one takes the next")
    parser.add_argument("--cpu", action="store_true", help="for a busy machine: the least CPU time, on one thread")
    options = parser.parse_args()
    if options.cpu:
        os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        threadpool_limits(1)
    print(__doc__, subprocess.check_output(RSCRIPT, text=True), sep="\n")
    print("Least CPU time on one thread" if options.cpu else "Median wall-clock time", "and its ratio to ours")
    for each in surveys(options.munich, options.seed):
        compare(each, options.cpu)
