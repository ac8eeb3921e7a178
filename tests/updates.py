"""Invented settings and samples for the tests of updates."""

import json
import re
from decimal import Decimal
from fractions import Fraction
from html import unescape
from math import floor
from types import SimpleNamespace

import numpy as np
import tomli_w
from support import town, true_rent
from test_guide import GUIDE
from test_typed_guides import example

from guidebuilder import Guide
from guidebuilder.pipeline.adjustment import Adjustment
from guidebuilder.pipeline.update import papers_of


def index(old="2026-05", new="2028-05", values=(120.0, 126.0), bases=(2020, 2020)):
    points = zip(("old", "new"), (old, new), values, bases, strict=True)
    return {name: {"month": month, "value": value, "base": base} for name, month, value, base in points}


def write(folder, **settings):
    (folder / "update.toml").write_text(tomli_w.dumps({"format": 1, **settings}), encoding="utf-8")
    return folder / "update.toml"


def saved(folder, **changes):
    (folder / "guide.json").write_text(json.dumps(GUIDE | {"reference_date": "2026-05-01"} | changes))
    return folder / "guide.json"


def adjusted(folder, guide=None, **settings):
    """Computed from the frozen inputs, as `update` does, but with no PDF."""
    settings = settings if "sample" in settings else {"index": index()} | settings
    return Adjustment.from_frozen(Adjustment.from_files(guide or saved(folder), write(folder, **settings)).frozen())


def of_town(folder, name, values=(120.0, 126.0)):
    day = Guide.load(example(name)).reference_date
    return adjusted(folder, example(name), index=index(f"{day:%Y-%m}", f"{day.year + 2}-{day:%m}", values))


def texts(adjustment):
    documents = papers_of(adjustment, adjustment.guide, adjustment.results).documents({}, False)
    bodies = {name: document.html.partition("<body>")[2] for name, document in documents.items()}
    return SimpleNamespace(
        **{name[:-4]: " ".join(unescape(re.sub("<[^>]*>", " ", html)).split()) for name, html in bodies.items()}
    )


def statuses(adjustment):
    return {duty.key: duty.status for duty in adjustment.results.checklist}


def exact(value, old, new):
    cents = floor(abs(Fraction(value)) * Fraction(new) / Fraction(old) * 100 + Fraction(1, 2))
    return Decimal(cents if value > 0 else -cents) / 100


def later(count, seed, rise, noise=0.08):
    flats = town(count, seed)
    return flats.assign(rent=(true_rent(flats) * rise * np.random.default_rng(seed).normal(1, noise, count)).round(2))
