"""An archive can be recomputed by `verify`, on another machine too."""

import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from specimens import with_json
from support import FEATURES, frozen, stages_of, town, write_study
from threadpoolctl import threadpool_limits

from guidebuilder.audit.recomputation import check_recomputation
from guidebuilder.audit.versions import Versions
from guidebuilder.model import fit
from guidebuilder.pipeline.stages import Stages
from guidebuilder.progress import silent
from guidebuilder.report.notes import dependencies, environment
from guidebuilder.seal import archive
from guidebuilder.tabulate import estimation, rounding


def archived(inputs):
    """The members that recomputation looks at, without the cost of PDFs."""
    stages = Stages.from_frozen(inputs, 1)
    public = {"guide.json": stages.guide.to_json(), "results.json": stages.results().to_json()}
    return inputs | public | stages.row_files() | stages.notes() | {"environment.txt": environment()}


def checks(members, quick=False):
    return {check.name: check for check in check_recomputation(members, silent, 1, quick)}


def failures(members, quick=True):
    return {name: check.findings for name, check in checks(members, quick).items() if check.status != "passed"}


@pytest.fixture
def members(signed):
    return archive.unpack(signed.built.archive)


def test_the_readme_is_in_the_guides_language(tmp_path):
    files = stages_of(tmp_path, town(), guide={"language": "en", "synthetic": True}).notes()
    assert files["README.txt"].startswith(b"format = 1\n\nAudit archive of the rental guide for Teststadt")
    assert b"Synthetic data" in files["README.txt"]


def test_an_edited_script_or_readme_draws_its_own_finding(members):
    script = members["reproduce.R"].replace(b"tolerance <- 0.1", b"tolerance <- 100")
    found = failures(members | {"reproduce.R": script, "README.txt": members["README.txt"] + b"Call us."})
    assert list(found) == ["sample", "model"]
    assert re.fullmatch(r'README.txt is not .* line \d+ is "Call us.", and should be ""', *found["sample"])
    assert re.match(r'reproduce.R is not .* is "tolerance <- 100', *found["model"])


def test_threads_jobs_and_hash_seed_change_no_byte(tmp_path):
    study = write_study(tmp_path, town(1500), benchmark={"models": ["linear", "lasso"], "folds": 2})
    code = (
        "from dataclasses import replace; from guidebuilder.pipeline.stages import Stages\n"
        "s = replace(Stages.from_files(study), jobs=jobs)\n"
        "files = b''.join([s.guide.to_json(), s.results().to_json(), *s.row_files().values(), *s.notes().values()])\n"
    )
    with threadpool_limits(1):
        exec(code, here := {"study": study, "jobs": 1})
    there = subprocess.check_output(
        [
            sys.executable,
            "-c",
            f"import sys; study, jobs = sys.argv[1], 2\n{code}sys.stdout.buffer.write(files)",
            study,
        ],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2", "PYTHONHASHSEED": "random"},
    )
    assert b'"lasso"' in there
    assert here["files"] == there


def on_another_machine(inputs, error):
    """An honest archive from a machine whose every fit comes out higher by `error`."""

    def noisy(function):
        def fitted(*arguments):
            own = function(*arguments)
            shift = error * (np.arange(len(own.model.coefficients)) == 0)
            return replace(own, model=replace(own.model, coefficients=own.model.coefficients + shift))

        return fitted

    with pytest.MonkeyPatch.context() as patch:
        for name in ("fit_model", "fit_what_is_identified"):
            patch.setattr(estimation, name, noisy(getattr(fit, name)))
        return archived(inputs)


# Wide classes, so that every cell prices some flats.
WIDE = {
    "area": FEATURES["area"] | {"classes": [25, 45, 65, 85, 105, 130]},
    "year": FEATURES["year"] | {"classes": [1900, 1930, 1960, 1990, 2020]},
}


def near_half_a_cent(folder, above):
    """Inputs whose first base cell lies so far above half a cent. Adding to every rent adds as much to each cell."""
    flats, seen, usual = town(), [], rounding.Rounding.__call__

    def watched(self, role, features, values, decimals):
        seen.append(values[0])
        return usual(self, role, features, values, decimals)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rounding.Rounding, "__call__", watched)
        stages_of(folder, flats, features=WIDE).guide  # noqa: B018
    flats["rent"] += round(seen[0], 2) + 0.005 + above - seen[0]
    inputs = frozen(folder, flats, features=WIDE, benchmark={"models": ["guide"], "folds": 2})
    return inputs, Decimal(f"{seen[0]:.2f}")


def test_a_cell_on_a_rounding_edge_passes_with_all_that_follows_from_it(tmp_path):
    inputs, below = near_half_a_cent(tmp_path, 2e-8)
    here, there = archived(inputs), on_another_machine(inputs, -4e-8)
    assert json.loads(here["results.json"])["tables"]["rmse"] != json.loads(there["results.json"])["tables"]["rmse"]
    found = checks(there)
    assert {check.status for check in found.values()} == {"passed"}
    [remark] = found["guide"].remarks
    assert remark.endswith(f"published {below}, recomputed {below}5000020, which is on a rounding edge")
    assert not checks(here, quick=True)["guide"].remarks

    # The edge covers neither a guide that the other files do not follow, nor the cent beyond its neighbours.
    assert ".printed" in failures(here | {"guide.json": there["guide.json"]})["sample"][0]
    for cents in (-1, 2):
        value = below + Decimal(cents) / 100
        forged = with_json(there, "guide.json", lambda g, v=value: g["base"]["values"][0].__setitem__(0, float(v)))
        assert f"published {value}, recomputed" in failures(forged)["guide"][0]


def test_a_forged_cent_just_off_the_edge_fails_though_all_else_follows_from_it(tmp_path, monkeypatch):
    inputs, below = near_half_a_cent(tmp_path, 2e-5)
    usual = rounding._usual
    with monkeypatch.context() as patch:
        patch.setattr(rounding, "_usual", lambda v, d: below if abs(v - float(below) - 0.00502) < 1e-9 else usual(v, d))
        forged = archived(inputs)
    assert failures(forged)["guide"][0].endswith(f"published {below}, recomputed {below + Decimal('0.01')}")


def test_a_span_on_a_rounding_edge_passes(tmp_path, monkeypatch):
    # With half a cent added to every rent, each deviation from a printed rent is on an edge.
    inputs = frozen(tmp_path, town().eval("rent = rent + 0.005"), benchmark={"folds": 2})
    own, usual = Stages.from_frozen(inputs), rounding._usual
    upper = own.guide.span.upper.values[0][0]
    [edge] = (edge for edge in own.rounding.met if edge.role == "upper")
    with monkeypatch.context() as patch:
        patch.setattr(rounding, "_usual", lambda v, d: usual(v - 1e-8 * (v == edge.value), d))
        there = archived(inputs)
    check = checks(there, quick=True)["guide"]
    assert check.status == "passed"
    assert check.remarks[0].startswith(f"upper end of the span: published {upper - Decimal('0.01')}, recomputed")


def test_an_edge_in_a_validation_fold_passes(tmp_path, monkeypatch):
    inputs, usual = frozen(tmp_path, town(), features=WIDE, benchmark={"folds": 2}), rounding.Rounding.__call__
    calls = []

    def on_an_edge(self, role, features, values, decimals):
        # Rents cannot be shifted to put a fold there, as they decide who is in which fold.
        if role == "base":
            calls.append(values[0])
            if abs(values[0] - calls[min(1, len(calls) - 1)]) < 1e-12 < abs(values[0] - calls[0]):
                values = np.r_[round(values[0], 2) + 0.005 + noise, values[1:]]
        return usual(self, role, features, values, decimals)

    monkeypatch.setattr(rounding.Rounding, "__call__", on_an_edge)
    noise = -2e-8
    there = archived(inputs)
    noise = 2e-8
    check = checks(there, quick=True)["guide"]
    assert (check.status, len(check.remarks), "a fold's table" in check.remarks[0]) == ("passed", 1, True)
    noise = 2e-5
    assert failures(there)["guide"][0].startswith("validation.")


def test_a_forged_span_and_surcharge_are_named(members):
    guide = json.loads(members["guide.json"])
    lower, bath = guide["span"]["lower"]["values"][0][0], guide["surcharges"][1]["values"][0][1]
    guide["span"]["lower"]["values"], guide["surcharges"][1]["values"] = [[-9.1]], [[0, 5]]
    assert failures(members | {"guide.json": json.dumps(guide).encode()}) == {
        "guide": (
            f"Gehobenes Bad: ja: published 5.00, recomputed {bath:.2f}",
            f"lower end of the span: published -9.10, recomputed {lower:.2f}",
        )
    }


def test_other_versions_never_excuse_a_challenger(members):
    other = members | {"environment.txt": re.sub(rb"numpy==.*", b"numpy==2.3.0", members["environment.txt"])}
    assert not failures(other, quick=False)

    def edit(results):
        results["benchmark"]["models"]["linear"]["standard_risk"] = 2.0

    assert checks(with_json(members, "results.json", edit))["challengers"].status == "failed"
    check = checks(forged := with_json(other, "results.json", edit))["challengers"]
    assert (check.status, "numpy 2.3.0 (here" in check.remarks[0]) == ("not verified", True)
    assert "numpy==2.3.0" in check.remarks[-1].split()
    assert list(checks(forged, quick=True)) == ["sample", "model", "guide"]
    forged = with_json(other, "results.json", lambda results: results["model"].update(rmse=0.5))
    assert checks(forged, quick=True)["model"].status == "failed"


def test_nothing_from_environment_txt_gets_into_the_command():
    hostile = [
        "# Python 3.13;touch x.0 on Linux x86_64",
        "evil==1.0",
        "guidebuilder==9.9",
        "--index-url==1.0",
        "-r other.txt",
        "scipy==1.0 --pre",
        "scipy==1.0;id",
        "pandas==$(id)",
        "pandas @ https://example.org/p.whl",
        "shap[all]==1.0",
        "shap==1.0+local",
        "pygam==\N{ARABIC-INDIC DIGIT ONE}.0",
        "rich==1.0\x1b[2J",
        "numpy==2.3.0",
    ]
    here = Versions.read(environment())
    assert Versions.read("\n".join(hostile).encode()).advice(here)[-1] == "python -m pip install numpy==2.3.0"
    assert not here.advice(here)
    random, honest = np.random.default_rng(0), environment()
    for _ in range(300):
        damaged = np.frombuffer(honest, np.uint8).copy()
        damaged[random.integers(0, len(honest), 30)] = random.integers(0, 128, 30)
        command = Versions.read(damaged.tobytes() + b"\nnumpy==1").advice(here)[-1]
        assert re.fullmatch(r"python[\d.]* -m pip install( [a-z][a-z\d-]*==\d[a-z\d.]*)+", command)
        assert {pin.partition("==")[0] for pin in shlex.split(command)[4:]} <= set(dependencies())


def test_an_archived_study_reads_nothing_outside_the_archive(members, tmp_path, monkeypatch):
    # The honest survey lies wherever the study points, so a check that read it would pass.
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    for path in (tmp_path / "outside.csv", tmp_path / "inner" / "outside.csv"):
        path.write_bytes(members["survey.csv"])

    def reading(name):
        return members | {"study.toml": members["study.toml"].replace(b'"survey.csv"', json.dumps(name).encode())}

    for name in (str(tmp_path / "outside.csv"), "../outside.csv", "outside.csv", (tmp_path / "outside.csv").as_uri()):
        assert "is missing from the archive" in failures(reading(name))["sample"][0]
    assert "only CSV files" in failures(reading("survey.rds") | {"survey.rds": b""})["sample"][0]
    lookup = b'\n[lookups.bath]\nfile = "../outside.csv"\nby = "location"\nkey = "location"\nvalue = "bath"\n'
    study = members["study.toml"].replace(b"[lookups]\n", b"") + lookup
    assert '"../outside.csv" is missing from the archive' in failures(members | {"study.toml": study})["sample"][0]
