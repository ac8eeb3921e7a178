"""The command line, end to end."""

import json
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support import SHARED, needs_shared, town, write_study

from guidebuilder.demo.generator import survey_files
from guidebuilder.demo.run import write_inputs

ROOT = Path(__file__).parents[1]
FLAT = ["area=65", "year=1972", "location=2", "bath=0", "balcony=1"]


def test_the_demo_builds_signs_and_verifies(run, tmp_path, monkeypatch):
    """With all its features and challengers, but with fewer flats and folds, and in one process."""

    def with_two_folds(folder):
        study = write_inputs(folder)
        study.write_text(study.read_text("utf-8") + "\n[benchmark]\nfolds = 2\nk = [2]\n", "utf-8")
        return study

    monkeypatch.setattr("guidebuilder.demo.run.write_inputs", with_two_folds)
    monkeypatch.setattr("guidebuilder.demo.run.survey_files", lambda: survey_files(800))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    result = run("demo", "--out", tmp_path)
    assert (result.status, "SYNTHETIC" in result.out, "\nVerified." in result.out) == (0, True, True)
    results = json.loads((tmp_path / "public" / "results.json").read_text(encoding="utf-8"))
    assert results["synthetic"]
    assert len(results["benchmark"]["models"]) == 17


def test_an_unsigned_build_says_so_does_not_verify_and_repeats_exactly(run, signed, tmp_path):
    result = run("build", signed.folder / "study.toml", "--out", tmp_path, "--jobs", 1)
    assert (result.status, "UNSIGNED" in result.out) == (0, True)
    options = "--trust", signed.certificate, "--quick", "--jobs", 1
    assert run("verify", tmp_path / "restricted" / "archive.zip", *options).status == 1
    for name in ("guide.json", "results.json"):
        assert (tmp_path / "public" / name).read_bytes() == (signed.built.folder / "public" / name).read_bytes()
    again = run("build", signed.folder / "study.toml", "--out", tmp_path)
    assert (again.status, "--replace" in again.err) == (2, True)


@pytest.mark.parametrize(("command", "part"), [("check", "sample"), ("fit", "model"), ("benchmark", "benchmark")])
def test_json_is_a_part_of_the_results_also_from_the_unpacked_archive(run, signed, tmp_path, command, part):
    with zipfile.ZipFile(signed.built.archive) as archive:
        archive.extractall(tmp_path)
    results = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))
    for study in (signed.folder / "study.toml", tmp_path / "study.toml"):
        assert json.loads(run(command, study, "--json").out)[part] == results[part]
    assert run(command, study).status == 0


def test_assess_shows_the_sum_or_refuses(run, signed):
    guide = signed.built.folder / "public" / "guide.json"
    result = json.loads(run("assess", guide, *FLAT, "--json").out)
    assert sum(step["amount"] for step in result["steps"]) == pytest.approx(result["rent_per_m2"])
    assert result["monthly_rent"] == pytest.approx(65 * result["rent_per_m2"])
    assert f"{result['lower']:.2f} to {result['upper']:.2f}" in run("assess", guide, *FLAT).out
    for arguments in ([guide, *FLAT[1:]], [guide, *FLAT, "area=66"], [guide, "65"], [guide.with_name("guide.pdf")]):
        refused = run("assess", *arguments, "--json")
        assert (refused.status, refused.out) == (2, "")


def test_assess_loads_no_heavy_library(signed):
    guide = signed.built.folder / "public" / "guide.json"
    command = [sys.executable, "-X", "importtime", "-m", "guidebuilder", "assess", guide, *FLAT]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert ("pydantic" in imports, "numpy" in imports) == (True, False)


def test_survey_option_replaces_the_file(run, tmp_path):
    town(200).to_excel(tmp_path / "other.xlsx", index=False)
    result = run("check", write_study(tmp_path / "study"), "--survey", tmp_path / "other.xlsx", "--json")
    assert json.loads(result.out)["sample"]["n_read"] == 200


@needs_shared
def test_the_munich_example_runs(run):
    result = run(
        "fit", ROOT / "examples" / "munich-1999" / "study.toml", "--survey", SHARED / "munich-1999.rda", "--json"
    )
    assert json.loads(result.out)["model"]["loo_rmse"] == pytest.approx(1.9204854, abs=1e-4)  # mgcv


def test_json_schemas_are_current():
    for name, text in runpy.run_path(ROOT / "scripts" / "write_schemas.py")["schemas"]().items():
        assert (ROOT / "schemas" / name).read_text(encoding="utf-8") == text, "run make schemas"
