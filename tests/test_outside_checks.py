"""An archive can be checked without guidebuilder: by R and by sha256sum."""

import os
import re
import subprocess
import zipfile

import numpy as np
import pytest
from programs import program
from support import FEATURES, frozen, town

from guidebuilder.model import smoothing
from guidebuilder.pipeline.stages import Stages


def varied_town():
    flats, random = town(400, seed=3), np.random.default_rng(3)
    flats["weight"] = random.lognormal(0, 0.5, len(flats)).round(3)
    flats["storey"], flats["rooms"] = random.integers(0, 4, len(flats)), random.integers(1, 3, len(flats))
    flats["distance"] = random.uniform(0, 9, len(flats)).round(2)
    flats["loft"] = (flats.area > 80) * random.integers(0, 2, len(flats))
    flats["attic"] = flats.area.isin(np.sort(flats.area.unique())[-7:]) * 1
    return flats.assign(rent=(flats.rent + 0.2 * flats.storey**2 + flats.loft * np.sin(flats.area / 9)).round(2))


def wavy_town():
    """A faint wave, for which a straight line and a curve are both optima of REML."""
    flats = town(400, seed=24)
    flats["distance"] = np.random.default_rng([24, 1]).uniform(0, 9, len(flats)).round(2)
    return flats.assign(rent=(flats.rent + 0.2 * np.sin(2 * flats.distance)).round(2))


def unpack(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def differences(report):
    return [float(figure) for figure in re.findall(r"(?m)^Largest difference .*: (\S+) cents", report)]


def run_r(folder, files, **environ):
    unpack(folder, files)
    command = [program("Rscript"), "reproduce.R"]
    result = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", env=os.environ | environ)
    assert differences(result.stdout), result.stderr
    return result.returncode, differences(result.stdout)


def script_and_sample(folder, flats, **sections):
    stages = Stages.from_frozen(frozen(folder, flats, **sections))
    return stages.notes() | stages.row_files()


MORE = {"storey": {"kind": "spline"}, "rooms": {"kind": "spline"}, "distance": {"kind": "linear"}}
PAIRS = [["area", "location"], ["area", "loft"], ["distance", "bath"], ["location", "balcony"], ["bath", "balcony"]]
NUMBER_PAIRS = [["area", "year"], ["distance", "area"], ["storey", "rooms"], ["rooms", "distance"], ["area", "attic"]]
FLAGS = {"loft": {"kind": "flag"}, "attic": {"kind": "flag"}}
MODELS = {
    "few values and a line": {"features": MORE},
    "variance": {"model": {"variance": True}},
    "percent": {"model": {"form": "percent", "interactions": [["area", "loft"]]}, "features": MORE | FLAGS},
    "percent with no curve": {
        "model": {"form": "percent"},
        "features": dict.fromkeys(FEATURES) | {"bath": {"kind": "flag"}},
    },
    "factors": {"model": {"form": "factors"}},
    "table of means": {"model": {"form": "table"}, "tables": {"cells": ["location", "bath"]}},
    "table of medians": {"model": {"form": "table"}, "tables": {"centre": "median"}, "weights": {}},
    "interactions": {"model": {"interactions": PAIRS}, "features": MORE | FLAGS},
    "interactions of numbers": {"model": {"interactions": NUMBER_PAIRS}, "features": MORE | FLAGS},
    "selection": {
        "selection": {"criterion": "bic", "resamples": 0},
        "features": MORE | {"loft": {"kind": "flag", "legal": "extra-legal"}},
    },
}
TWO_OPTIMA = {"two optima": {}, "in percent": {"form": "percent"}, "with variance": {"variance": True}}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """What each model's script prints. One R runs them all, as loading mgcv takes longer than a fit."""
    rscript, folder = program("Rscript"), tmp_path_factory.mktemp("models")
    for model, sections in MODELS.items():
        unpack(folder / model, script_and_sample(folder, varied_town(), **{"weights": {"column": "weight"}} | sections))
    for name, model in TWO_OPTIMA.items():
        curve = {"distance": {"kind": "spline"}}
        unpack(folder / name, script_and_sample(folder, wavy_town(), model=model, features=curve))
    names = [*MODELS, *TWO_OPTIMA]
    each = "cat('@@'); try(source(script, list2env(list(quit = list)), chdir = TRUE), outFile = stdout())"
    command = [rscript, "-e", f"for (script in commandArgs(TRUE)) {{ {each} }}"]
    printed = subprocess.check_output([*command, *(folder / name / "reproduce.R" for name in names)], text=True)
    return dict(zip(names, printed.split("@@")[1:], strict=True))


@pytest.mark.parametrize("model", MODELS)
def test_mgcv_arrives_at_our_fit(reports, model):
    cents = differences(reports[model])
    assert ("AGREES" in reports[model], len(cents)) == (True, 2 if "table" in model else 1), reports[model]
    assert max(cents) < 0.01


@pytest.mark.parametrize("model", TWO_OPTIMA)
def test_r_finds_our_optimum_and_names_the_other(reports, model):
    assert "AGREES" in reports[model]
    assert differences(reports[model])[0] < 0.01
    assert float(re.search(r"another optimum, up to (\S+) cents", reports[model])[1]) > 20


def test_no_start_excuses_a_smoothing_that_is_no_optimum(tmp_path, monkeypatch):
    optimum = smoothing._optimum
    monkeypatch.setattr(smoothing, "_optimum", lambda *arguments: optimum(*arguments) + 0.2)
    status, [cents] = run_r(tmp_path / "r", script_and_sample(tmp_path, town()))
    assert (status, cents > 0.1) == (1, True)


def raised(sample, column, amount):
    """sample.csv with one figure of its first flat changed."""
    header, first, rest = sample.split(b"\n", 2)
    cells, position = first.split(b","), header.split(b",").index(b'"%s"' % column)
    cells[position] = b'"%f"' % (float(cells[position].strip(b'"')) + amount)
    return b"\n".join([header, b",".join(cells), rest])


def test_r_reports_a_falsified_fit_and_a_falsified_cell(tmp_path):
    files = script_and_sample(tmp_path, town(), model={"form": "table"})
    status, (in_fit, _) = run_r(tmp_path / "r", files | {"sample.csv": raised(files["sample.csv"], b".model", 0.25)})
    assert (status, in_fit) == (1, pytest.approx(25, abs=0.01))
    status, cents = run_r(tmp_path / "r", files | {"sample.csv": raised(files["sample.csv"], b".printed", 0.25)})
    assert (status, cents) == (1, [pytest.approx(0, abs=0.01), pytest.approx(24.5, abs=0.5)])


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_text_from_the_study_stays_text_in_r(tmp_path, locale):
    attack = 'file.create("hit")'
    names = {"bath": f"a`); {attack}; #\\", "balcony": f"Größe\n{attack} {{{{ 7 }}}}", "location": "function"}
    keys = [f'x")); {attack}; c(("', "-\\u00e4 ' ä \U0001f3e0\\", f"b\n{attack}"]
    levels = {key: f"{number}\n{attack}" for number, key in enumerate(keys)}
    features = dict.fromkeys(names) | {name: {"kind": "flag", "label": f"\n{attack}"} for name in names.values()}
    features["function"] = {"kind": "category", "levels": levels}
    flats = town().replace({"location": dict(enumerate(keys, 1))}).rename(columns=names)
    files = script_and_sample(
        tmp_path,
        flats,
        features=features,
        guide={"municipality": f"X\n{attack}"},
        model={"interactions": [["area", "function"], [names["bath"], names["balcony"]]]},
    )
    assert files["reproduce.R"].isascii()
    assert run_r(tmp_path / "r", files, LC_ALL=locale)[0] == 0
    assert {path.name for path in (tmp_path / "r").iterdir()} == set(files)
    assert b"\n" + attack.encode() not in files["README.txt"]


def test_an_unpacked_archive_is_checked_without_us(signed, tmp_path):
    with zipfile.ZipFile(signed.built.archive) as package:
        package.extractall(tmp_path)
    command = [program("sha256sum"), "--strict", "-c", "MANIFEST.sha256"]
    honest = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (honest.returncode, "reproduce.R: OK" in honest.stdout) == (0, True)
    assert run_r(tmp_path, {})[0] == 0
    (tmp_path / "survey.csv").write_bytes(b"")
    forged = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (forged.returncode, "survey.csv: FAILED" in forged.stdout) == (1, True)
