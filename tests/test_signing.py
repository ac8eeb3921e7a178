"""What `sign` makes, what it takes in, and what it refuses."""

import io
import json
import shutil
import subprocess
from datetime import datetime

import pypdfium2
import pytest
from authority import PASSED, expect
from programs import program, verapdf_faults
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign import fields
from pyhanko.sign.validation import validate_pdf_signature
from pyhanko_certvalidator import ValidationContext
from specimens import contents, edited, nothing, published, replace_text, unsigned
from support import town, write_study

import guidebuilder
from guidebuilder import Proof, Revocations, SigningKey
from guidebuilder.report.pdf import to_pdf
from guidebuilder.seal import archive
from guidebuilder.seal.certificates import to_asn1
from guidebuilder.seal.inspection import inspect_signatures
from guidebuilder.seal.signatures import sign_pdf

pytestmark = pytest.mark.usefixtures("secrets")


@pytest.fixture
def reviewed(signed, tmp_path):
    """A whole build, as it was before signing."""
    members = archive.unpack(signed.built.archive)
    return published(members | {name: unsigned(members[name]) for name in archive.PDFS}, tmp_path / "out")


def sign_in_steps(run, authority, build):
    """Two signers and then a renewal. Gives guide.pdf as it is at first and after each step."""
    states = [(build / "public" / "guide.pdf").read_bytes()]

    def sign(*options):
        result = run("sign", build, *options, "--json")
        assert result.status == 0, result.err
        states.append((build / "public" / "guide.pdf").read_bytes())
        levels = [[one["level"] for one in signatures] for signatures in json.loads(result.out)["pdfs"].values()]
        assert levels[0] == levels[1]
        return [level.removeprefix("PAdES ") for level in levels[0]]

    requests, stamp = authority.server.requests, ("--timestamp", authority.timestamp)
    assert sign("--key", authority.p12("office")) == ["B-B"]
    assert authority.server.requests == requests
    assert sign("--key", authority.p12("mayor"), *stamp, "--fetch-revocation") == ["B-B", "B-LT"]
    assert sign(*stamp, "--fetch-revocation") == ["B-LTA", "B-LTA"]
    return states


def test_two_signers_a_stamp_and_a_renewal_keep_the_archive_whole(run, authority, reviewed):
    packed = reviewed / "restricted" / "archive.zip"
    before = archive.unpack(packed)
    sign_in_steps(run, authority, reviewed)
    after, requests = archive.unpack(packed), authority.server.requests
    assert {name for name in after if after[name] != before[name]} == set(archive.PDFS)
    assert all(after[name] == (reviewed / "public" / name).read_bytes() for name in archive.PDFS)
    assert all(after[name].startswith(before[name]) for name in archive.PDFS)
    assert (reviewed / "restricted" / "flagged.csv").read_bytes() == b"kept"
    verified = run("verify", packed, "--trust", authority.pem("root"), "--quick")
    assert (verified.status, "PAdES B-LTA" in verified.out, "not revoked" in verified.out) == (0, True, True), verified
    assert authority.server.requests == requests


def test_a_pdf_stays_standard_at_every_step(run, authority, build, tmp_path):
    states = sign_in_steps(run, authority, build)
    for number, state in enumerate([*states, sign_pdf(states[-1], SigningKey.throwaway("Dritte"))]):
        (tmp_path / f"{number}.pdf").write_bytes(state)
    assert verapdf_faults(*tmp_path.glob("*.pdf")) == ""


def test_other_validators_accept_both_signatures(authority, pdf, tmp_path):
    proof = Proof(authority.timestamp, Revocations.load(authority.crl("issuer"), authority.crl("root")))
    twice = sign_pdf(sign_pdf(pdf, authority.key("office", proof)), authority.key("mayor"))
    assert [one.level for one in inspect_signatures(twice).signatures] == ["PAdES B-LT", "PAdES B-B"]

    def pdfsig(content):
        (tmp_path / "x.pdf").write_bytes(content)
        command = [program("pdfsig"), "-nocert", "-nssdir", authority.nss, tmp_path / "x.pdf"]
        return subprocess.run(command, capture_output=True, text=True).stdout

    report = pdfsig(twice)
    assert (report.count("Signature is Valid"), report.count("ETSI.CAdES.detached")) == (2, 2)
    assert "- Total document signed" in report
    assert "- Total document signed" not in pdfsig(twice + b"\n")
    assert pdfsig(twice.replace(b"%PDF-1.7", b"%PDF-1.6")).count("Digest Mismatch") == 2
    context = ValidationContext(trust_roots=[to_asn1(authority.certificate("root"))])
    status = validate_pdf_signature(PdfFileReader(io.BytesIO(twice)).embedded_signatures[1], context)
    assert status.bottom_line


@pytest.mark.parametrize(("language", "words"), [("de", "Elektronisch signiert von"), ("en", "Signed electronically")])
def test_the_block_stays_in_its_box_and_speaks_the_language(language, words):
    boxes = '<div id="signature-1" style="position: absolute; left: 20mm; top: 10mm; width: 80mm; height: 18mm"></div>'
    page = to_pdf(f'<html lang="{language}"><style>@page {{ size: 120mm 40mm; margin: 0 }}</style>{boxes}', {})
    signed = sign_pdf(page, SigningKey.throwaway("Łódź 市 (Amt) " + "W" * 46))
    document = pypdfium2.PdfDocument(signed)
    document.init_forms()
    document[0].flatten()
    document.save(flat := io.BytesIO())
    text = pypdfium2.PdfDocument(flat.getvalue())[0].get_textpage()
    for part in (words, "Łódź ? (Amt) W", "W…", f"{datetime.now():%Y}"):
        assert part in text.get_text_bounded()
    left, bottom, right, top = zip(*map(text.get_rect, range(text.count_rects())), strict=True)
    millimetres = [round(edge * 25.4 / 72) for edge in (min(left), min(bottom), max(right), max(top))]
    assert (20 <= millimetres[0] < millimetres[2] <= 100, 12 <= millimetres[1] < millimetres[3] <= 30) == (True, True)


def test_build_takes_the_same_options_and_tries_them_first(run, authority, pdf, tmp_path, monkeypatch):
    monkeypatch.setattr("guidebuilder.pipeline.sealing.to_pdfs", lambda documents, *_: dict.fromkeys(documents, pdf))
    command = ("build", write_study(tmp_path, town()), "--out", tmp_path / "out", "--jobs", 1)
    for options, cause in (
        (["--timestamp", authority.timestamp], "no key"),
        (["--key", authority.p12("office"), "--timestamp", f"{authority.url}/none"], "gave no time stamp"),
    ):
        refused = run(*command, *options)
        assert (refused.status, cause in refused.err, (tmp_path / "out").exists()) == (2, True, False)
    result = run(*command, "--key", authority.p12("office"), "--timestamp", authority.timestamp)
    assert "signed by office (PAdES B-T, with a time stamp" in result.out


def test_an_unfit_key_or_service_signs_nothing(run, authority, build):
    before, office = contents(build), ["--key", authority.p12("office")]
    for options, cause in (
        ([], "Name a key"),
        (["--key", authority.p12("expired")], "has expired"),
        (["--key", authority.p12("cipher")], "key usage"),
        (["--key", authority.p12("clock")], "key usage"),
        (["--key", authority.pem("office")], "not a PKCS#12"),
        (["--key", authority.p12("revoked"), "--crl", authority.crl("issuer")], "was revoked"),
        (["--key", authority.p12("revoked-ocsp"), "--fetch-revocation"], "was revoked"),
        (["--key", authority.p12("office", ()), "--crl", authority.crl("issuer")], "--chain"),
        ([*office, "--crl", authority.crl("issuer", -9)], "no current revocation data"),
        ([*office, "--crl", authority.pem("root")], "not a revocation list"),
        ([*office, "--timestamp", "zeitstempel"], "takes the address"),
        ([*office, "--timestamp", f"{authority.url}/test/tsa/stolen-clock", "--fetch-revocation"], "was revoked"),
        (["--timestamp", authority.timestamp], "no signature to time-stamp"),
        (["--token", authority.pem("root")], "PKCS#11 library"),
    ):
        result = run("sign", build, *options)
        assert (result.status, cause in result.err) == (2, True), result.err
    assert contents(build) == before
    chain = ["--chain", authority.pem("issuer"), "--crl", authority.crl("issuer")]
    assert run("sign", build, "--key", authority.p12("office", ()), *chain).status == 0
    assert "already signed" in run("sign", build, *office).err


def test_only_what_was_reviewed_is_signed(run, authority, build):
    def refusal(changes):
        before = contents(build)
        for name, content in changes.items():
            (build / name).write_bytes(content) if content else (build / name).unlink()
        changed, result = contents(build), run("sign", build, "--key", authority.p12("office"))
        assert (result.status, contents(build)) == (2, changed)
        for name in changes:
            (build / name).write_bytes(before[name])
        return result.err

    packed = "restricted/archive.zip"
    members = archive.unpack(build / packed)
    forged = members | {"survey.csv": b"other"}
    assert "guide.json: differs" in refusal({"public/guide.json": b"{}"})
    assert "guide.pdf: differs" in refusal({"public/guide.pdf": members["justification.pdf"]})
    assert "results.json: is missing" in refusal({"public/results.json": None})
    assert "holds no build" in refusal({packed: None})
    assert "survey.csv" in refusal({packed: archive.pack(forged)})
    assert "does not print" in refusal({packed: archive.pack(forged | {archive.MANIFEST: archive.manifest(forged)})})


def test_a_single_pdf_is_signed_in_place_unless_it_belongs_to_a_build(run, authority, pdf, build, tmp_path):
    (report := tmp_path / "audit.pdf").write_bytes(pdf)
    report.chmod(0o600)
    assert "signed by mayor (PAdES B-B" in run("sign", report, "--key", authority.p12("mayor")).out
    expect(authority.judged(report.read_bytes()), PASSED)
    assert (report.stat().st_mode & 0o777, {path.name for path in tmp_path.iterdir()}) == (0o600, {"out", "audit.pdf"})
    (tmp_path / "cut.pdf").write_bytes(pdf[:9000])
    for path, cause in (
        (build / "public" / "guide.pdf", "Sign the folder"),
        (build / "public" / "guide.json", "not a PDF"),
        (tmp_path / "cut.pdf", "cannot be read"),
        (tmp_path / "absent", "Check the path"),
    ):
        assert cause in run("sign", path, "--key", authority.p12("office")).err


@pytest.mark.parametrize("way", [["-add-signature"], ["-sign", "signature-2"]])
def test_a_pdf_signed_by_other_software_is_taken_in(run, authority, reviewed, tmp_path, way):
    assert run("sign", reviewed, "--key", authority.p12("mayor")).status == 0
    card, ours = tmp_path / "card.pdf", reviewed / "public" / "guide.pdf"
    subprocess.run(
        [program("pdfsig"), "-nssdir", authority.nss, "-nick", "office", *way, ours, card], capture_output=True
    )
    content = card.read_bytes()
    expect(authority.judged(content), PASSED, "PAdES B-B by mayor; PKCS#7, not PAdES by office")
    shutil.copy(card, ours)  # as when it is signed where it lies
    assert "--pdf" in run("sign", reviewed, "--timestamp", authority.timestamp).err
    assert run("sign", reviewed, "--pdf", ours).status == 0
    assert archive.unpack(reviewed / "restricted" / "archive.zip")["guide.pdf"] == ours.read_bytes() == content
    assert run("sign", reviewed, "--timestamp", authority.timestamp).status == 0
    verdict = guidebuilder.verify(reviewed / "restricted" / "archive.zip", authority.pem("root"), card, quick=True)
    assert verdict.passed, verdict


def test_a_pdf_is_taken_in_only_as_this_builds_with_valid_signatures(run, authority, build, pdf, tmp_path):
    mayor, before = authority.key("mayor"), contents(build)
    for content, cause in (
        (pdf, "adds no signature"),
        (sign_pdf(pdf.replace(b"%PDF-1.7", b"%PDF-1.6"), mayor), "not this build's"),
        (edited(pdf, replace_text, mayor), "content was changed"),
        (edited(pdf, nothing, mayor, fields.SigFieldSpec("x", 0, (50, 400, 550, 800))), "covers something"),
        (sign_pdf(pdf, mayor) + b"\n", "appended"),
        (sign_pdf(pdf, authority.key("expired")), "has expired"),
    ):
        (tmp_path / "card.pdf").write_bytes(content)
        result = run("sign", build, "--pdf", tmp_path / "card.pdf")
        assert (result.status, cause in result.err, contents(build) == before) == (2, True, True), result.err
    (tmp_path / "card.pdf").write_bytes(edited(pdf, nothing, mayor, certify=True))
    assert "still UNSIGNED" in run("sign", build, "--pdf", tmp_path / "card.pdf").out
    signed = guidebuilder.sign(build, authority.p12("mayor"))
    assert [len(signatures) for signatures in signed.pdfs.values()] == [1, 1]
