"""Invented guides and cases for the tests of cases, limits and portfolios."""

from functools import cache
from pathlib import Path

import tomli_w

from guidebuilder.casework.case import Case
from guidebuilder.casework.opinion import work_case
from guidebuilder.guide import Guide

EXAMPLES = Path(__file__).parents[1] / "examples"
TOWNS = ("euroheim", "prozentau", "faktorfurt", "spannenberg")


def path_of(town):
    return EXAMPLES / town / "guide.toml"


@cache
def example(town):
    return Guide.load(path_of(town))


def changed(guide, **parts):
    return Guide.from_data(guide.model_dump() | parts, "guide")


def settings(guide, disputed=None, answers=None, **sections):
    """A flat of 60 m² from 1972 with no features. In Euroheim it costs 9.05 €/m², which is 543.00 €."""
    plain = {
        "flaeche": 60,
        "baujahr": 1972,
        "geschosse": 4,
        "lage": "mittel" if "geschosse" not in guide.questions else "B",
    }
    agreed = {
        name: (plain | (answers or {})).get(name, "nein") for name in guide.questions if name not in (disputed or ())
    }
    claims = {name: {"landlord": said[0], "tenant": said[1]} for name, said in (disputed or {}).items()}
    return {
        "format": 1,
        "expert": "Sachverständigenbüro (Muster)",
        "court": "Amtsgericht Musterstadt",
        "file_number": "1 C 1/26",
        "flat": "Musterstraße 1",
        "valuation_date": "2026-06-15",
        "facts": {"agreed": agreed, "disputed": claims},
    } | sections


def worked(guide=None, later=None, **parts):
    guide = guide or example("euroheim")
    return work_case(guide, Case.from_toml(tomli_w.dumps(settings(guide, **parts)).encode(), "case.toml"), later)


def write_case(folder, guide, **parts):
    (folder / "case.toml").write_text(tomli_w.dumps(settings(guide, **parts)), encoding="utf-8")
    return folder / "case.toml"


def mixed_guide(at="end", mode="half-up", percent_of="subtotal", **parts):
    """Prozentau with euros and factors after its percentages, a placement, and flags that exclude each other."""
    guide = example("prozentau")

    def flag(name, unit, *values):
        return {"unit": unit, "axes": [{"feature": name, "answers": ["no", "yes"]}], "values": [values]}

    more = [
        *(flag("dach", "factor", 1, "1.013"), flag("fenster", "factor", 1, "0.9871")),
        *(flag("bad", "euro", 0, "0.35"), flag("heizung", "euro", 0, "-0.35"), flag("kueche", "percent", 0, "0.05")),
    ]
    return changed(
        guide,
        surcharges=[*guide.model_dump()["surcharges"], *more],
        placement=[flag("terrasse", "percent", -10, 25), flag("elektrik", "percent", 0, "0.3")],
        exclusive=[["fassade", "aufzug", "terrasse"]],
        rounding={"at": at, "mode": mode, "factor_decimals": 3 if at == "sum" else None},
        percent_of=percent_of,
        **parts,
    )
