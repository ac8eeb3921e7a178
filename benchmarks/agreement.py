"""How often mgcv arrives at our fit, on small surveys with five splines, where REML can have several optima.

Runs each survey's reproduce.R, and so needs Rscript with mgcv on the PATH.
"""

import re
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from studies import Kind, write

from guidebuilder.pipeline.stages import Stages

SURVEYS = 200
CASES = [("additive", 500), ("additive", 3000), ("percent", 500), ("factors", 500)]


def report(form: str, count: int, seed: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stages = Stages.from_files(write(folder, Kind(features=10, splines=5, form=form), count, seed))
        for file, content in (stages.notes() | stages.row_files()).items():
            (folder / file).write_bytes(content)
        command = ["env", "OPENBLAS_NUM_THREADS=1", "Rscript", "reproduce.R"]
        return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True).stdout


if __name__ == "__main__":
    print("form | flats | agree | only from another start | largest gap to gam's own optimum, cents | ours better")
    with ProcessPoolExecutor() as pool:
        for form, count in CASES:
            printed = "".join(pool.map(partial(report, form, count), range(SURVEYS)))
            gaps = [float(cents) for cents in re.findall(r"another optimum, up to (\S+) cents", printed)]
            scores = re.findall(r"REML is (\S+) there, and (\S+) from", printed)
            better = sum(float(ours) < float(theirs) for theirs, ours in scores) if scores else ""
            row = (form, count, f"{printed.count('AGREES')} of {SURVEYS}", len(gaps), max(gaps, default=""), better)
            print(*row, sep=" | ", flush=True)
