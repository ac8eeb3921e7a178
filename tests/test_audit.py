"""Each check of `verify` has a forged specimen that draws its finding."""

import io
import json
import re
import zipfile
from dataclasses import replace

import pytest
from programs import verapdf_faults
from pypdf import PdfReader

import guidebuilder
from guidebuilder.audit.recomputation import _CHECKS
from guidebuilder.audit.verify import expected_of_build
from guidebuilder.evidence.results import Results
from guidebuilder.report.document import to_pdfs
from guidebuilder.seal import archive
from guidebuilder.seal.keys import SigningKey
from guidebuilder.seal.signatures import sign_pdf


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


def test_every_part_of_the_results_is_recomputed():
    assert {part for parts, _ in _CHECKS.values() for part in parts} == set(Results.model_fields) - {"format"}


def with_a_rent_changed(members):
    lines = members["survey.csv"].split(b"\n")
    cells = lines[20].split(b",")
    lines[20] = b",".join([cells[0], b'"15.5"', *cells[2:]])
    return members | {"survey.csv": b"\n".join(lines)}


def test_a_changed_rent_and_a_rewritten_manifest(members, audit):
    forged = with_a_rent_changed(members)
    assert '"survey.csv" was changed' in audit(forged)["files"]
    findings = audit(resealed(forged))
    assert ("does not print the digest" in findings["binding"], "files" in findings) == (True, False)


def test_a_changed_study(members, audit):
    forged = members | {"study.toml": members["study.toml"].replace(b'span_trim = "1/6"', b'span_trim = "1/8"')}
    assert "span" in audit(resealed(forged))["guide"].lower()


def test_a_changed_calculator_or_workbook(members, audit):
    package, stream = zipfile.ZipFile(io.BytesIO(members["tables.xlsx"])), io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in package.namelist():
            copy.writestr(name, package.read(name))
    repacked = stream.getvalue()
    assert repacked != members["tables.xlsx"]
    assert "tables.xlsx" not in audit(resealed(members | {"tables.xlsx": repacked}))["documents"]
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as copy:
        for name in package.namelist():
            copy.writestr(
                name, re.sub(rb"<v>(\d+\.\d+)</v>", rb"<!--\g<0>--><v\n>1\1</v>", package.read(name), count=1)
            )
    forged = {"tables.xlsx": stream.getvalue(), "calculator.html": members["calculator.html"].replace(b'"0.', b'"1.')}
    finding = audit(resealed(members | forged))["documents"]
    assert all(f"{name} is not what guide.json gives" in finding for name in forged)


@pytest.fixture
def dishonestly(signed):
    """Renews every digest, sets the PDFs again and signs them with the office's own valid key."""

    def republish(members, edit=lambda html: html):
        members = resealed(members)
        documents = expected_of_build(members).documents(True)
        pdfs = to_pdfs({name: replace(one, html=edit(one.html)) for name, one in documents.items()}, 1)
        return members | {name: sign_pdf(pdf, signed.key) for name, pdf in pdfs.items()}

    return republish


def test_a_dishonest_office_changes_a_rent(members, audit, dishonestly):
    findings = audit(dishonestly(with_a_rent_changed(members)))
    assert set(findings) == {"sample", "model", "guide", "challengers"}
    assert findings["guide"].startswith("Wohnfläche: ")


def test_a_dishonest_office_changes_a_score_which_quick_admits_it_cannot_see(
    members, audit, dishonestly, signed, run, tmp_path
):
    def edit(results):
        results["benchmark"]["models"]["linear"]["standard_risk"] = 2.0

    findings = audit(dishonestly(with_json(members, "results.json", edit)))
    assert list(findings) == ["challengers"]
    assert "linear.standard_risk: published 2," in findings["challengers"]
    quick = run("verify", tmp_path / "forged.zip", "--trust", signed.certificate, "--quick")
    assert (quick.status, "Verified, without the challengers" in quick.out) == (0, True)


def test_a_dishonest_office_changes_only_what_is_printed(members, audit, dishonestly, signed):
    true = f"{signed.built.guide.base.values[0][0]:.2f}".replace(".", ",")

    def edit(html):
        return html.replace(f"<td>{true}</td>", "<td>19,41</td>", 1).replace(">nicht erfüllt<", ">erfüllt<", 1)

    ((check, finding),) = audit(dishonestly(members, edit)).items()
    assert check == "documents"
    assert re.search(
        rf'guide.pdf: page \d prints, at "25 bis unter \d+", "19,41" where the archive gives "{true}"', finding
    )
    assert re.search(r'justification.pdf: .* "erfüllt" where the archive gives "nicht erfüllt"', finding)


def test_the_findings_as_a_report_to_sign(members, signed, run, tmp_path):
    (tmp_path / "forged.zip").write_bytes(archive.pack(members | {"<b>漢.txt": b""}))
    pdfs = []
    for path, status, words in (
        (signed.built.archive, 0, "hat die Prüfung bestanden"),
        (tmp_path / "forged.zip", 1, '"<b>?.txt" is not in the manifest'),
    ):
        out = tmp_path / f"audit-{status}.pdf"
        command = "verify", path, "--trust", signed.certificate, "--quick", "--out", out
        assert [run(*command).status, run(*command).status] == [status, 2]
        text = " ".join(" ".join(page.extract_text() for page in PdfReader(out).pages).split())
        assert words in text
        assert ("verzichtet" in text, "verfälscht" in text, "nicht bestanden" in text) == (True, True, bool(status))
        out.write_bytes(sign_pdf(out.read_bytes(), signed.key))
        pdfs.append(out)
    assert verapdf_faults(*pdfs) == ""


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
    assert set(audit(resealed(with_json(members, "results.json", edit)))) == {"binding", "documents", check}


def test_changed_row_listings(members, audit):
    forged = members | {"exclusions.csv": members["exclusions.csv"].replace("Unvollständige".encode(), b"Andere", 1)}
    assert "exclusions.csv, row 2" in audit(resealed(forged))["sample"]


def test_missing_extra_and_repeated_members(members, audit, signed, tmp_path):
    for name in members:
        rest = {other: content for other, content in members.items() if other != name}
        assert name in " ".join(archive.manifest_findings(rest))
        if name in ("study.toml", "guide.json", "results.json", "guide.pdf", archive.MANIFEST):
            assert name in audit(rest)["files"]
    assert "not in the manifest" in audit(members | {"../extra.txt": b""})["files"]
    assert "no file that a build writes" in audit(resealed(members | {".Rprofile": b""}))["files"]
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
    assert guidebuilder.verify(
        signed.built.archive, signed.certificate, copy, copy=copy.with_name("tables.xlsx")
    ).passed
    (tmp_path / "copy.pdf").write_bytes(copy.read_bytes().replace(b"%PDF-1.7", b"%PDF-1.6"))
    verdict = guidebuilder.verify(
        signed.built.archive, signed.certificate, tmp_path / "copy.pdf", copy=signed.certificate
    )
    assert ("copy.pdf" in verdict["signature"].findings[0], "office.pem" in verdict["documents"].findings[0]) == (
        True,
        True,
    )
