"""What the checks on a guide cost, in default fits, and the memory that a fit of a million flats takes."""

import resource
import tempfile
from dataclasses import replace
from pathlib import Path

from studies import Kind, write
from surveys import flats
from threadpoolctl import threadpool_limits
from timing import seconds

from guidebuilder.demo.run import write_inputs
from guidebuilder.estimator import AdditiveRegressor
from guidebuilder.evidence.opinions import statsmodels_opinion
from guidebuilder.pipeline.stages import Stages


def memory() -> None:
    table = flats(1_000_000)
    AdditiveRegressor(["area", "year"], ["location"]).fit(table.drop(columns="rent"), table["rent"])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts in KiB
    print(f"1,000,000 x 19, the whole process with its data: {peak:.2f} GB")


def cost(name: str, stages: Stages) -> None:
    def checks() -> None:
        for part in ("diagnostics", "tables", "bias", "sensitivity"):
            stages.part(part)
        statsmodels_opinion(stages.estimation.fit)

    fit = seconds(lambda: replace(stages.estimation).inference.estimates(), 9)
    print(f"{name}: fit {1000 * fit:.1f} ms, checks without pyGAM {seconds(checks, 3) / fit:.0f} fits")


if __name__ == "__main__":
    memory()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        cost("Musterstadt, with weights and clusters", Stages.from_files(write_inputs(Path(scratch))))
        for count in (500, 3000, 30_000):
            cost(f"{count:,} x 19", Stages.from_files(write(Path(scratch), Kind(), count, seed=7)))
