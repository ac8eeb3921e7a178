"""Each check of `verify` has a forged specimen that draws its finding."""

import json
import zipfile

import pytest

import guidebuilder
from guidebuilder.seal import archive
from guidebuilder.seal.keys import SigningKey


@pytest.fixture
def members(signed):
    return archive.unpack(signed.built.archive)


@pytest.fixture
def audit(signed, tmp_path):
    """The findings of each check that did not pass."""

    def check(members):
        (tmp_path / "forged.zip").write_bytes(archive.pack(members))
        verdict = guidebuilder.verify(tmp_path / "forged.zip", signed.certificate)
        assert not verdict.passed
        return {check.name: " ".join(check.findings) for check in verdict.checks if check.status == "failed"}

    return check


def resealed(members):
    return members | {archive.MANIFEST: archive.manifest(members)}


def with_json(members, name, edit):
    data = json.loads(members[name])
    edit(data)
    return members | {name: json.dumps(data).encode()}


def unsigned(pdf):
    return pdf[: pdf.index(b"%%EOF") + 6]


def test_an_honest_archive_passes_only_with_a_trusted_signer(signed, run, tmp_path):
    assert run("verify", signed.built.archive, "--trust", signed.certificate).status == 0
    without = run("verify", signed.built.archive, "--json")
    statuses = {check["name"]: check["status"] for check in json.loads(without.out)["checks"]}
    assert (without.status, statuses.pop("signer"), set(statuses.values())) == (1, "skipped", {"passed"})
    (tmp_path / "other.pem").write_bytes(SigningKey.throwaway("Teststadt").certificate_pem)
    assert guidebuilder.verify(signed.built.archive, tmp_path / "other.pem")["signer"].status == "failed"


def test_a_changed_rent(members, audit):
    lines = members["survey.csv"].split(b"\n")
    cells = lines[20].split(b",")
    lines[20] = b",".join([cells[0], b'"15.5"', *cells[2:]])
    forged = members | {"survey.csv": b"\n".join(lines)}
    assert '"survey.csv" was changed' in audit(forged)["files"]
    findings = audit(resealed(forged))
    assert {"binding", "sample", "model", "guide"} <= set(findings)
    assert "files" not in findings


def test_a_changed_table_entry_is_named(members, audit):
    true = json.loads(members["guide.json"])["base"]["values"][0][0]

    def edit(guide):
        guide["base"]["values"][0][0] = round(true + 0.01, 2)

    finding = audit(resealed(with_json(members, "guide.json", edit)))["guide"]
    assert finding.startswith("Wohnfläche: 25 bis unter")
    assert finding.endswith(f"published {true + 0.01:.2f}, recomputed {true:.2f}")


@pytest.mark.parametrize(
    ("check", "edit"),
    [
        ("sample", lambda results: results["sample"].update(n_used=300)),
        ("model", lambda results: results["model"]["coefficients"]["bath"].update(std_error=0.01)),
        ("guide", lambda results: results["tables"].update(rmse=0.5)),
        ("challengers", lambda results: results["benchmark"]["models"]["linear"].update(standard_risk=2.0)),
    ],
)
def test_a_changed_result(members, audit, check, edit):
    assert set(audit(resealed(with_json(members, "results.json", edit)))) == {"binding", check}


def test_changed_row_listings(members, audit):
    forged = members | {"exclusions.csv": members["exclusions.csv"].replace("Unvollständige".encode(), b"Andere", 1)}
    assert "exclusions.csv, row 2" in audit(resealed(forged))["sample"]


def test_missing_extra_and_repeated_members(members, audit, signed, tmp_path):
    for name in members:
        assert name in audit({other: content for other, content in members.items() if other != name})["files"]
    assert "not in the manifest" in audit(members | {"../extra.txt": b""})["files"]
    (tmp_path / "twice.zip").write_bytes(signed.built.archive.read_bytes())
    with zipfile.ZipFile(tmp_path / "twice.zip", "a") as package, pytest.warns(UserWarning, match="Duplicate"):
        package.writestr("guide.json", members["guide.json"])
    assert "twice" in guidebuilder.verify(tmp_path / "twice.zip")["files"].findings[0]


def test_appended_unsigned_and_swapped_pdfs(members, audit):
    assert "appended" in audit(members | {"guide.pdf": members["guide.pdf"] + b"\n"})["signature"]
    assert "not signed" in audit(members | {"guide.pdf": unsigned(members["guide.pdf"])})["signature"]
    assert "another document" in audit(members | {"guide.pdf": members["justification.pdf"]})["binding"]


def test_a_copy_of_a_pdf_is_checked_too(signed, tmp_path):
    copy = signed.built.folder / "public" / "guide.pdf"
    assert guidebuilder.verify(signed.built.archive, signed.certificate, copy).passed
    (tmp_path / "copy.pdf").write_bytes(copy.read_bytes().replace(b"%PDF-1.7", b"%PDF-1.6"))
    assert not guidebuilder.verify(signed.built.archive, signed.certificate, tmp_path / "copy.pdf").passed
