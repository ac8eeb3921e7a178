"""What was stored in a released format opens in every later release. The files in formats/ are never made again."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

import guidebuilder
from guidebuilder.pipeline.stages import Stages

KEPT = pytest.mark.parametrize("folder", sorted((Path(__file__).parent / "formats").iterdir()), ids=lambda p: p.name)


@KEPT
def test_the_archive_verifies(run, folder):
    result = run("verify", folder / "archive.zip", "--trust", folder / "office.pem", "--quick")
    assert (result.status, "\nVerified, without the challengers" in result.out) == (0, True), result.out


@KEPT
def test_the_guide_prices_as_its_tables_say(folder):
    stored = json.loads((folder / "guide.json").read_text(encoding="utf-8"), parse_float=Decimal)
    corner = {axis["feature"]: axis["starts"][0] for axis in stored["base"]["axes"]}
    last = {table["axes"][0]["feature"]: table["axes"][0]["answers"][-1] for table in stored["surcharges"]}
    by_hand = stored["base"]["values"][0][0] + sum(table["values"][0][-1] for table in stored["surcharges"])
    assert guidebuilder.Guide.load(folder / "guide.json").assess(corner | last).rent_per_m2 == by_hand


@KEPT
def test_the_study_gives_the_stored_guide(folder):
    assert Stages.from_files(folder / "study.toml").guide == guidebuilder.Guide.load(folder / "guide.json")
