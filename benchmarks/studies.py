"""Studies of every kind on seeded surveys, for timing whole commands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w
from surveys import flats

_MORE_CURVES = ("distance", "energy", "plot")


@dataclass(frozen=True)
class Kind:
    """A `weighted` one also has landlords as clusters."""

    features: int = 19
    splines: int = 2
    weighted: bool = False
    form: str = "additive"
    suffix: str = "csv"


def write(folder: Path, kind: Kind, count: int, seed: int) -> Path:
    """A German export with an identifier, a date and five columns that the study does not use."""
    random, curves = np.random.default_rng([seed, 1]), _MORE_CURVES[: kind.splines - 2]
    table = flats(count, kind.features - len(curves), seed)
    flags = [name for name in table.columns if name.startswith("flag")]
    survey = {"file": f"survey.{kind.suffix}", "rent": "rent", "area": "area", "id": "id", "tenancy_start": "start"}
    for name in curves:
        table[name] = random.uniform(20, 300, count).round(1)
        table["rent"] += 0.4 * np.sin(table[name] / random.uniform(40, 90))
    if kind.weighted:
        landlords = (count // 4 * random.random(count) ** 2).astype(int)  # a few large ones, and many with one flat
        table["rent"] += random.normal(0, 0.3, count)[landlords]
        table = table.assign(landlord=landlords, weight=random.lognormal(0, 0.4, count).round(3))
        survey["landlord"] = "landlord"
    days = pd.date_range("2019-06-01", "2026-05-01").strftime("%d.%m.%Y")
    table = table.assign(
        rent=(table["rent"].clip(lower=4) * table["area"]).round(2),
        id=[f"F-{number}" for number in range(count)],
        start=days[random.integers(0, len(days), count)],
        **{name: pd.Categorical.from_codes(table[name], pd.Index(["nein", "ja"])) for name in flags},
        **{f"other{number}": random.integers(0, 500, count) for number in range(5)},
    )
    folder.mkdir(parents=True, exist_ok=True)
    if kind.suffix == "xlsx":
        table.to_excel(folder / survey["file"], index=False)
    else:
        table.to_csv(folder / survey["file"], sep=";", decimal=",", index=False)
    features: dict[str, Any] = {name: {"kind": "spline"} for name in ("area", "year", *curves)}
    features["location"] = {"kind": "category", "levels": {"1": "einfach", "2": "mittel", "3": "gut"}}
    study = {
        "format": 1,
        "guide": {"municipality": "Zeitstadt", "reference_date": "2026-05-01", "synthetic": True},
        "survey": survey,
        "weights": {"column": "weight"} if kind.weighted else {},
        "features": features | {name: {"kind": "flag"} for name in flags},
        "model": {"form": kind.form},
    }
    (folder / "study.toml").write_text(tomli_w.dumps(study), encoding="utf-8")
    return folder / "study.toml"
