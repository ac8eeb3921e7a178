"""One flat beside the imports that it avoids, and 100,000 flats beside pandas' reading and writing."""

import contextlib
import io
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import seconds

from guidebuilder.casework.flats import Flats
from guidebuilder.cli.output import Output
from guidebuilder.cli.portfolio import run_portfolio
from guidebuilder.guide import Guide

EXAMPLES = Path(__file__).parents[1] / "examples"
TOWNS = ("euroheim", "prozentau", "faktorfurt", "spannenberg")


def random_flats(guide: Guide, count: int, seed: int = 0) -> pd.DataFrame:
    """All answers are independent, which repeats less than any real stock. Some flats are ones to refuse."""
    random = np.random.default_rng(seed)
    flats: dict[str, object] = {"id": [f"W-{number:06}" for number in range(count)]}
    for name, question in guide.questions.items():
        if name == guide.area:
            flats[name] = random.lognormal(4.2, 0.35, count).round(2)
        elif question.kind == "flag":
            flats[name] = (random.random(count) < 0.3).astype(int)
        elif question.kind == "category":
            flats[name] = random.choice(question.choices, count)
        else:
            limits = guide.limits[name]
            first = 1890 if question.kind == "year" else int(limits.starts[0])
            flats[name] = random.integers(first, min(int(limits.end), 2025) + 1, count)
    return pd.DataFrame(flats)


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=True)


def single(path: Path) -> None:
    guide = Guide.load(path)
    flat = dict.fromkeys(guide.questions, "0") | {
        name: q.choices[0] for name, q in guide.questions.items() if q.choices
    }
    for name, limits in guide.limits.items():
        flat[name] = "65" if name == guide.area else str(min(limits.end - 1, 1972))
    ours = seconds(partial(python, "-m", "guidebuilder", "assess", path, *map("=".join, flat.items())), 7)
    theirs = seconds(partial(python, "-c", "import pandas, weasyprint"), 7)
    print(f"one flat, {guide.municipality}, {path.name}: {ours:.2f} s, {ours / theirs:.2f} of the imports")


def portfolio(path: Path, folder: Path, suffix: str = ".csv") -> None:
    guide, file, out = Guide.load(path), folder / "flats.csv", folder / f"priced{suffix}"
    random_flats(guide, 100_000).to_csv(file, index=False)

    def price() -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            run_portfolio(guide, Flats.read(guide, file), Output(out, replace=True), as_json=False)

    ours = seconds(price, 3 * (suffix == ".csv"))
    theirs = seconds(lambda: pd.read_csv(file).to_csv(folder / "copy.csv", index=False), 3)
    name = f"{guide.municipality} ({len(guide.questions)} questions)"
    print(f"100,000 flats to {suffix}, {name}: {ours:.2f} s, {ours / theirs:.1f} times pandas", flush=True)


if __name__ == "__main__":
    guides = [*map(Path, sys.argv[1:]), *(EXAMPLES / town / "guide.toml" for town in TOWNS)]
    with tempfile.TemporaryDirectory() as scratch:
        as_built = Path(scratch) / "guide.json"
        as_built.write_bytes(Guide.load(guides[0]).content)
        single(as_built)
        single(guides[-1])
        for one in guides:
            portfolio(one, Path(scratch))
        for suffix in (".xlsx", ".json"):
            portfolio(guides[0], Path(scratch), suffix)
