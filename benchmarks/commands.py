"""Whole commands, and the survey reader beside pandas."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from surveys import write_study
from timing import seconds

from guidebuilder.pipeline.stages import Stages


def run(*arguments: object) -> None:
    result = subprocess.run([sys.executable, "-m", "guidebuilder", *map(str, arguments)], capture_output=True)
    if result.returncode > 1:  # verify exits with 1, as these builds are unsigned
        raise RuntimeError(result.stderr.decode())


def check(study: Path) -> object:
    return Stages.from_files(study).sample_summary


def reading(folder: Path) -> None:
    for rows, features in ((30_000, 19), (300_000, 19), (300_000, 57)):
        study = write_study(folder, rows, features, 60)
        ours = seconds(partial(check, study), 3)
        theirs = seconds(partial(pd.read_csv, folder / "survey.csv", sep=";", dtype=str), 3)
        print(f"check, {rows:,} x 60, {features} features: {ours:.2f} s, {ours / theirs:.1f} times pandas' reading")


def commands(folder: Path) -> None:
    print(f"--help: {seconds(partial(run, '--help'), 5):.2f} s")
    for rows, suffix in ((500, "csv"), (3000, "csv"), (3000, "xlsx"), (30_000, "csv")):
        study, out = write_study(folder, rows, 19, 30, suffix), folder / "out"
        flat = ["area=65", "year=1972", "location=2", *(f"flag{number}=0" for number in range(16))]
        tasks: dict[str, list[object]] = {"check": [study], "fit": [study]}
        if suffix == "csv" and rows < 10_000:  # challengers.py times the part of a large build that counts
            tasks |= {
                "build": [study, "--out", out, "--replace"],
                "verify": [out / "restricted" / "archive.zip"],
                "assess": [out / "public" / "guide.json", *flat],
            }
        times = (
            f"{name} {seconds(partial(run, name, *arguments), 0 if name in ('build', 'verify') else 3):.2f} s"
            for name, arguments in tasks.items()
        )
        print(f"{rows:,} rows of {suffix}: {', '.join(times)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        reading(Path(scratch))
        commands(Path(scratch))
