"""Each check of `verify` has a forged specimen that draws its finding."""

import io
import json
import re
import zipfile
from dataclasses import replace
from datetime import date

import pytest
from programs import verapdf_faults
from pypdf import PdfReader
from specimens import resealed, unsigned, with_json

import guidebuilder
from guidebuilder.audit.recomputation import _CHECKS
from guidebuilder.audit.report import audit_pdf
from guidebuilder.audit.verify import expected_of_build
from guidebuilder.evidence.results import Results
from guidebuilder.seal import archive
from guidebuilder.seal.keys import SigningKey
from guidebuilder.seal.signatures import sign_pdf


@pytest.fixture
def members(signed):
    return archive.unpack(signed.built.archive)


@pytest.fixture
def audit(signed, tmp_path):
    """The findings of each check that did not pass."""

    def check(members, quick=True):
        (tmp_path / "forged.zip").write_bytes(archive.pack(members))
        verdict = guidebuilder.verify(tmp_path / "forged.zip", signed.certificate, quick=quick, jobs=1)
        assert not verdict.passed
        return {check.name: " ".join(check.findings) for check in verdict.checks if check.status == "failed"}

    return check


def test_an_honest_archive_passes_only_with_a_trusted_signer(signed, run, tmp_path):
    trusted = run("verify", signed.built.archive, "--trust", signed.certificate, "--jobs", 1)
    assert (trusted.status, "text, charts and logo" in trusted.out) == (0, True)
    without = run("verify", signed.built.archive, "--json", "--quick")
    statuses = {check["name"]: check["status"] for check in json.loads(without.out)["checks"]}
    assert (without.status, statuses.pop("signer"), set(statuses.values())) == (1, "skipped", {"passed"})
    (tmp_path / "other.pem").write_bytes(SigningKey.throwaway("Teststadt").certificate_pem)
    assert guidebuilder.verify(signed.built.archive, tmp_path / "other.pem", quick=True)["signer"].status == "failed"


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

    def republish(members, edit=lambda document: document, names=archive.PDFS):
        members = resealed(members)
        documents = expected_of_build(members).documents(True)
        return members | {name: sign_pdf(edit(documents[name]).pdf(), signed.key) for name in names}

    return republish


def reworded(old, new):
    return lambda document: replace(document, html=document.html.replace(old, new, 1))


def test_a_dishonest_office_changes_a_rent_and_a_verdict(members, audit, dishonestly):
    findings = audit(dishonestly(with_a_rent_changed(members), reworded(">nicht erfüllt<", ">erfüllt<")), quick=False)
    assert set(findings) == {"sample", "model", "guide", "challengers", "documents"}
    assert findings["guide"].startswith("Wohnfläche: ")
    assert re.fullmatch(
        r'justification.pdf: .* "erfüllt" where the archive gives "nicht erfüllt"', findings["documents"]
    )


def test_a_dishonest_office_changes_a_score_and_a_chart_which_quick_admits_it_cannot_see(
    members, audit, dishonestly, signed, run, tmp_path
):
    def edit(results):
        results["benchmark"]["models"]["linear"]["standard_risk"] = 2.0

    def swap(document):
        return replace(document, draw=lambda name: document.draw(name.replace("curve/1", "curve/0")))

    findings = audit(dishonestly(with_json(members, "results.json", edit), swap), quick=False)
    assert list(findings) == ["challengers", "documents"]
    assert "linear.standard_risk: published 2," in findings["challengers"]
    assert re.fullmatch(r'justification.pdf: page \d+ shows [\w \']+ chart "curve/1"', findings["documents"])
    quick = run("verify", tmp_path / "forged.zip", "--trust", signed.certificate, "--quick")
    assert (quick.status, "Verified, without the challengers" in quick.out) == (0, True)
    assert "charts and logo not compared" in quick.out


def test_a_dishonest_office_changes_only_what_is_printed(members, audit, dishonestly, signed):
    true = f"{signed.built.guide.base.values[0][0]:.2f}".replace(".", ",")
    forged = dishonestly(members, reworded(f"<td>{true}</td>", "<td>19,41</td>"), ["guide.pdf"])
    ((check, finding),) = audit(forged).items()
    assert check == "documents"
    assert re.search(
        rf'guide.pdf: page \d prints, at "25 bis unter \d+", "19,41" where the archive gives "{true}"', finding
    )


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
    findings = audit(resealed(with_json(members, "results.json", edit)), quick=check != "challengers")
    assert set(findings) == {"binding", "documents", check}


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


def test_a_faulty_copy_does_not_take_the_blame_for_a_faulty_archive(members, signed, tmp_path):
    (tmp_path / "a.zip").write_bytes(archive.pack(members | {f"{signed.certificate} (your copy): ": b""}))
    verdict = guidebuilder.verify(tmp_path / "a.zip", signed.certificate, copy=signed.certificate, quick=True)
    assert (verdict.passed, verdict.only_copies_failed) == (False, False)


def test_a_copy_of_a_pdf_is_checked_too(signed, tmp_path):
    copy = signed.built.folder / "public" / "guide.pdf"
    assert guidebuilder.verify(
        signed.built.archive, signed.certificate, copy, copy=copy.with_name("tables.xlsx"), quick=True
    ).passed
    (tmp_path / "copy.pdf").write_bytes(copy.read_bytes().replace(b"%PDF-1.7", b"%PDF-1.6"))
    verdict = guidebuilder.verify(
        signed.built.archive, signed.certificate, tmp_path / "copy.pdf", copy=signed.certificate, quick=True
    )
    assert (verdict.passed, verdict.only_copies_failed) == (False, True)
    assert "Eine mitgeprüfte Kopie" in PdfReader(io.BytesIO(audit_pdf(verdict, date.today()))).pages[0].extract_text()
    assert ("copy.pdf" in verdict["signature"].findings[0], "office.pem" in verdict["documents"].findings[0]) == (
        True,
        True,
    )
