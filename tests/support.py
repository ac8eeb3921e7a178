"""Invented surveys and studies for the tests."""

import json
from operator import attrgetter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w

from guidebuilder.errors import GuidebuilderError
from guidebuilder.pipeline.stages import Stages
from guidebuilder.survey.freeze import freeze

SHARED = Path(__file__).parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the Munich surveys are not in ../shared/data")

REFERENCE = json.loads((Path(__file__).parent / "reference" / "reference.json").read_text())

FEATURES = {
    "area": {"kind": "spline", "label": "Wohnfläche"},
    "year": {"kind": "spline", "label": "Baujahr"},
    "location": {"kind": "category", "label": "Wohnlage", "levels": {"1": "mittel", "2": "gut", "3": "schön"}},
    "bath": {"kind": "flag", "label": "Gehobenes Bad"},
    "balcony": {"kind": "flag", "label": "Balkon"},
}


def reference_flats():
    """The survey that tests/reference/make_reference.R invented."""
    return pd.read_csv(Path(__file__).parent / "reference" / "flats.csv")


def town(count=300, seed=0, noise=1.0):
    random = np.random.default_rng(seed)
    flats = pd.DataFrame(
        {
            "area": random.uniform(25, 130, count).round(1),
            "year": random.integers(1900, 2021, count),
            "location": random.integers(1, 4, count),
            "bath": random.integers(0, 2, count),
            "balcony": random.integers(0, 2, count),
        }
    )
    return flats.assign(rent=(true_rent(flats) + random.normal(0, noise, count)).round(2))


def true_rent(flats):
    curves = 6 + 80 / flats.area + ((flats.year - 1960) / 45) ** 2
    return curves + 0.6 * (flats.location - 1) + 0.8 * flats.bath + 0.3 * flats.balcony


def write_study(folder, flats=None, **sections):
    """Sections are merged into a study of `town`; a setting of None is taken out."""
    settings = {
        "format": 1,
        "guide": {"municipality": "Teststadt", "reference_date": "2026-05-01"},
        "survey": {"file": "survey.csv", "rent_per_m2": "rent", "area": "area"},
        "features": FEATURES,
        "benchmark": {"models": ["linear"]},
    }
    for name, section in sections.items():
        if isinstance(section, dict):
            section = {key: value for key, value in (settings.get(name, {}) | section).items() if value is not None}
        settings[name] = section
    folder.mkdir(parents=True, exist_ok=True)
    if flats is not None:
        flats.to_csv(folder / "survey.csv", index=False)
    (folder / "study.toml").write_text(tomli_w.dumps(settings), encoding="utf-8")
    return folder / "study.toml"


def stages_of(folder, flats=None, **sections):
    return Stages.from_files(write_study(folder, flats, **sections))


def frozen(folder, flats, **sections):
    read = stages_of(folder, flats, **sections)
    return freeze(read.study, read.survey)


def refusal(folder, flats=None, **sections):
    with pytest.raises(GuidebuilderError) as caught:
        stages_of(folder, flats, **sections).guide  # noqa: B018
    return str(caught.value)


def edited(flats, **cells):
    """A copy with cells replaced, given as column={row as a spreadsheet numbers it: value}."""
    flats = flats.astype(object)
    for column, values in cells.items():
        for row, value in values.items():
            flats.loc[row - 2, column] = value
    return flats


def assess_each(stages, figures="rent_per_m2"):
    """What `assess` says of each flat in the sample, with NaN for a refusal. `figures` is one name or several."""
    flats = stages.sample.flats
    for column in flats.answers.T:
        pairs = zip(flats.features, column, strict=True)
        try:
            result = stages.guide.assess({f.name: f.levels[int(value)] if f.levels else value for f, value in pairs})
        except GuidebuilderError:
            yield np.full(np.shape(figures), np.nan)[()]
        else:
            yield np.array(attrgetter(*np.ravel(figures))(result), dtype=float)[()]
