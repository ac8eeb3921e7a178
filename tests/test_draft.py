"""`init` writes a study that runs."""

import re
import tomllib

import numpy as np
import pytest
from support import SHARED, needs_shared, town

from guidebuilder.demo.run import write_inputs
from guidebuilder.pipeline.stages import Stages


@pytest.fixture
def draft(run, tmp_path):
    def command(survey, *options):
        study = tmp_path / "drafts.toml"
        assert run("init", survey, "--out", study, *options).status == 0
        assert run("fit", study).status == 0
        return tomllib.loads(study.read_text(encoding="utf-8"))

    return command


@needs_shared
@pytest.mark.parametrize(
    ("file", "area", "features", "exclusive"),
    [
        ("munich-1999.rda", "area", "area yearc location bath kitchen cheating", None),
        (
            "munich-2003.csv",
            "size",
            "size rooms year good best warm central tiles bathextra kitchen",
            [["good", "best"]],
        ),
    ],
)
def test_munich(draft, file, area, features, exclusive):
    study = draft(SHARED / file)
    assert (study["survey"]["rent"], study["survey"]["area"]) == ("rent", area)
    assert list(study["features"]) == features.split()
    assert study.get("model", {}).get("exclusive") == exclusive


def test_a_raw_export(draft, tmp_path):
    study = draft(write_inputs(tmp_path).with_name("erhebung.csv"))
    roles = {"id": "Fragebogen", "tenancy_start": "Mietbeginn", "price_bound": "Preisbindung", "missing": ["k.A."]}
    assert study["survey"].items() >= roles.items()
    assert study["columns"]["Fenster_neu"]["blank"] is False
    assert study["model"]["exclusive"] == [["Parkett", "Einfacher_Boden"]]


def test_no_restated_rent_personal_detail_or_redundant_flag_is_proposed(draft, tmp_path):
    flats = town(500).assign(rent=lambda f: (f.rent * f.area).round(2))
    flats = flats.assign(
        a=flats.rent * 1.95583,
        b=flats.rent / flats.area,
        c=np.log(flats.rent),
        d=flats.rent + 2.1 * flats.area,
        e=np.digitize(flats.rent, [500, 800, 1100]),
        f=flats.rent / flats.area > 9,
        g=1 - flats.bath,
        h=[f"haushalt{row % 7}@example.org" for row in flats.index],
    )
    flats.to_csv(tmp_path / "s.csv", index=False)
    assert list(draft(tmp_path / "s.csv")["features"]) == ["area", "year", "location", "bath", "balcony"]


def test_filling_in_the_commented_lines_meets_the_duties_on_features(draft, tmp_path):
    town().to_csv(tmp_path / "s.csv", index=False)
    draft(tmp_path / "s.csv")
    study = tmp_path / "drafts.toml"

    def statuses():
        return {duty.status for duty in Stages.from_files(study).checklist() if duty.key in duties}

    duties, text = ("legal-features", "definitions"), study.read_text("utf-8")
    assert statuses() == {"missing"}
    study.write_text(re.sub(r"(?m)^# (?=legal|definition)", "", text).replace('= ""', '= "fittings"'), "utf-8")
    assert statuses() == {"declared"}


def test_unclear_columns_are_asked_for_and_no_study_is_overwritten(draft, run, tmp_path):
    town().rename(columns={"rent": "v1", "area": "v2"}).to_csv(tmp_path / "s.csv", index=False)
    assert "--rent COLUMN" in run("init", tmp_path / "s.csv", "--out", tmp_path / "new.toml").err
    assert draft(tmp_path / "s.csv", "--rent", "v1", "--area", "v2")["survey"]["rent_per_m2"] == "v1"
    assert "already exists" in run("init", tmp_path / "s.csv", "--out", tmp_path / "drafts.toml").err


def test_a_draft_that_nobody_has_read_is_not_built(draft, run, tmp_path):
    town().to_csv(tmp_path / "s.csv", index=False)
    draft(tmp_path / "s.csv")
    result = run("build", tmp_path / "drafts.toml", "--out", tmp_path / "out")
    assert (result.status, "marked GUESS" in result.err, (tmp_path / "out").exists()) == (2, True, False)


def test_a_feature_that_one_slip_spoils_is_named_with_the_slip(run, tmp_path):
    flats = town().assign(location=lambda f: f.location.map({1: "einfach", 2: "mittel", 3: "gut"}))
    flats.loc[7, "location"] = "mitel"
    flats.to_csv(tmp_path / "s.csv", index=False)
    assert 'location: has "mitel" in fewer than 5 rows' in run("init", tmp_path / "s.csv", "--out", tmp_path / "d").out
