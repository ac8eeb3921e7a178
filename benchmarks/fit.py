"""AdditiveRegressor.fit beside mgcv and pyGAM. Needs Rscript with mgcv on the PATH.

Usage: python benchmarks/fit.py [rent99.csv]
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pygam
from surveys import flats
from timing import seconds

from guidebuilder.arrays import Floats
from guidebuilder.estimator import AdditiveRegressor


def mgcv(table: pd.DataFrame, function: str, runs: int) -> tuple[float, Floats]:
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "flats.csv", index=False)
        command = ["Rscript", str(Path(__file__).with_suffix(".R")), str(path), function, str(runs)]
        numbers = np.array(subprocess.check_output(command, text=True).split(), dtype=np.float64)
    return numbers[0], numbers[1:]


def pygam_terms(columns: int) -> object:
    terms = pygam.s(0, n_splines=10) + pygam.s(1, n_splines=10) + pygam.f(2)
    for column in range(3, columns):
        terms += pygam.l(column)
    return terms


def pygam_search(features: pd.DataFrame, rent: Floats) -> None:
    pygam.LinearGAM(pygam_terms(features.shape[1])).gridsearch(features.to_numpy(), rent, progress=False)


def compare(name: str, table: pd.DataFrame) -> None:
    features, rent = table.drop(columns="rent"), table["rent"].to_numpy()
    model = AdditiveRegressor(splines=["area", "year"], categories=["location"])
    runs = 15 if len(table) < 10_000 else 3
    ours = seconds(partial(model.fit, features, rent), runs)
    line = f"{name:<22} ours {1000 * ours:8.1f} ms   bam {mgcv(table, 'bam', runs)[0] / ours:5.1f}x"
    if len(table) < 100_000:
        theirs, fitted = mgcv(table, "gam", runs)
        line += f"   gam {theirs / ours:5.1f}x (rents within {np.abs(model.predict(features) - fitted).max():.0e})"
        line += f"   pyGAM {seconds(partial(pygam_search, features, rent), 1) / ours:5.1f}x"
    print(line, flush=True)


if __name__ == "__main__":
    for file in sys.argv[1:]:
        munich = pd.read_csv(file).drop(columns=["rent", "district"])
        compare("Munich 1999", munich.rename(columns={"rentsqm": "rent", "yearc": "year"}))
    for count in (500, 3000, 30_000, 1_000_000):
        compare(f"{count:,} x 19", flats(count))
