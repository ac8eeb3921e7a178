"""Keys, signatures and time stamps: what `sign` makes, and a specimen for each thing that `verify` must catch."""

import io
import json
import random
import shutil
import subprocess
import sys
import traceback
from datetime import datetime
from pathlib import Path

import pypdfium2
import pytest
from asn1crypto import cms
from asn1crypto.ocsp import OCSPResponse
from authority import PASSPHRASE, day, serving
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from programs import program, required, verapdf_faults
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.pdf_utils.writer import PageObject
from pyhanko.sign import fields, signers
from pyhanko.sign.timestamps import DummyTimeStamper
from pyhanko.sign.validation import DocumentSecurityStore, validate_pdf_signature
from pyhanko_certvalidator import ValidationContext

import guidebuilder
from guidebuilder import GuidebuilderError, Proof, Revocations, SigningKey
from guidebuilder.audit.signatures import check_signatures
from guidebuilder.report.pdf import to_pdf
from guidebuilder.seal import archive, folder
from guidebuilder.seal.certificates import to_asn1
from guidebuilder.seal.inspection import inspect_signatures
from guidebuilder.seal.signatures import sign_pdf, stamp_pdf

PIN = "73915528"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("authority")) as served:
        yield served


@pytest.fixture(autouse=True)
def _secrets(monkeypatch):
    monkeypatch.setenv("GUIDEBUILDER_KEY_PASSPHRASE", PASSPHRASE)
    monkeypatch.setenv("GUIDEBUILDER_TOKEN_PIN", PIN)


def unsigned(pdf):
    return pdf[: pdf.index(b"%%EOF") + 6]


@pytest.fixture(scope="module")
def pdf(signed):
    return unsigned((signed.built.folder / "public" / "guide.pdf").read_bytes())


@pytest.fixture
def build(signed, tmp_path):
    """The build as it was before signing."""
    members = archive.unpack(signed.built.archive)
    members |= {name: unsigned(members[name]) for name in archive.PDFS}
    public = {name: members[name] for name in folder.PUBLIC_FILES if name in members}
    folder.publish(tmp_path / "out", public, {"archive.zip": archive.pack(members), "flagged.csv": b"kept"}, False)
    return tmp_path / "out"


@pytest.fixture(scope="module")
def judged(authority):
    """The status and the words of both checks."""

    def judge(pdf, trust=("root",), crls=(), clocks=()):
        trusted = [authority.certificate(one) if isinstance(one, str) else one for one in trust]
        checks = list(
            check_signatures({"guide.pdf": pdf}, trusted, crls, [authority.certificate(one) for one in clocks])
        )
        words = "\n".join(line for check in checks for line in (*check.findings, *check.remarks))
        assert "qualif" not in words
        return "/".join(check.status for check in checks), words

    return judge


def expect(outcome, status, *phrases):
    assert outcome[0] == status, outcome
    assert all(phrase in outcome[1] for phrase in phrases), outcome


PASSED, BROKEN, DISTRUSTED = "passed/passed", "failed/skipped", "passed/failed"


def contents(place):
    return {str(path.relative_to(place)): path.read_bytes() for path in place.rglob("*") if path.is_file()}


def edited(pdf, edit, key=None, field=None, **metadata):
    """A further revision as other software would write it, signed if there is a key."""
    writer = IncrementalPdfFileWriter(io.BytesIO(pdf))
    edit(writer)
    if key is None:
        writer.write(stream := io.BytesIO())
        return stream.getvalue()
    with key.signer() as signer:
        metadata = signers.PdfSignatureMetadata(field.sig_field_name if field else "signature-2", **metadata)
        return signers.sign_pdf(writer, metadata, signer, new_field_spec=field).getvalue()


def nothing(writer):
    pass


def test_two_signers_a_stamp_and_a_renewal_keep_the_archive_whole_and_the_pdfs_standard(
    run, authority, build, tmp_path
):
    before, copies = archive.unpack(build / "restricted" / "archive.zip"), []

    def sign(*options):
        result = run("sign", build, *options, "--json")
        assert result.status == 0, result.err
        copies.append(shutil.copy(build / "public" / "guide.pdf", tmp_path / f"{len(copies)}.pdf"))
        levels = [[one["level"] for one in signatures] for signatures in json.loads(result.out)["pdfs"].values()]
        assert levels[0] == levels[1]
        return [level.removeprefix("PAdES ") for level in levels[0]]

    copies.append(shutil.copy(build / "public" / "guide.pdf", tmp_path / "0.pdf"))
    requests, stamp = authority.server.requests, ("--timestamp", authority.timestamp)
    assert sign("--key", authority.p12("office")) == ["B-B"]
    assert authority.server.requests == requests
    assert sign("--key", authority.p12("mayor"), *stamp, "--fetch-revocation") == ["B-B", "B-LT"]
    assert sign(*stamp, "--fetch-revocation") == ["B-LTA", "B-LTA"]

    after, requests = archive.unpack(build / "restricted" / "archive.zip"), authority.server.requests
    assert {name for name in after if after[name] != before[name]} == set(archive.PDFS)
    assert all(after[name] == (build / "public" / name).read_bytes() for name in archive.PDFS)
    assert all(after[name].startswith(before[name]) for name in archive.PDFS)
    assert (build / "restricted" / "flagged.csv").read_bytes() == b"kept"
    verified = run("verify", build / "restricted" / "archive.zip", "--trust", authority.pem("root"))
    assert (verified.status, "PAdES B-LTA" in verified.out, "not revoked" in verified.out) == (0, True, True), (
        verified.out
    )
    assert authority.server.requests == requests
    (third := tmp_path / "third.pdf").write_bytes(sign_pdf(after["guide.pdf"], SigningKey.throwaway("Dritte")))
    faults = verapdf_faults(*copies, third, build / "public" / "justification.pdf")
    assert not faults, faults


def test_other_validators_accept_both_signatures(authority, pdf, tmp_path, nss):
    proof = Proof(authority.timestamp, Revocations.load(authority.crl("issuer"), authority.crl("root")))
    twice = sign_pdf(sign_pdf(pdf, authority.key("office", proof)), authority.key("mayor"))
    assert [one.level for one in inspect_signatures(twice).signatures] == ["PAdES B-LT", "PAdES B-B"]

    def pdfsig(content):
        (tmp_path / "x.pdf").write_bytes(content)
        command = [program("pdfsig"), "-nocert", "-nssdir", nss, tmp_path / "x.pdf"]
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


def test_build_takes_the_same_options_and_tries_them_first(run, authority, signed, tmp_path):
    command = ("build", signed.folder / "study.toml", "--out", tmp_path / "out")
    for options, cause in (
        (["--timestamp", authority.timestamp], "no key"),
        (["--key", authority.p12("office"), "--timestamp", f"{authority.url}/none"], "gave no time stamp"),
    ):
        refused = run(*command, *options)
        assert (refused.status, cause in refused.err, (tmp_path / "out").exists()) == (2, True, False)
    result = run(*command, "--key", authority.p12("office"), "--timestamp", authority.timestamp)
    assert "signed by office (PAdES B-T, with a time stamp" in result.out


@pytest.mark.parametrize("name", ["office", "mayor"])
def test_any_changed_byte_of_a_pdf_is_caught(authority, pdf, judged, name):
    signed = sign_pdf(pdf, authority.key(name))
    start = signed.rindex(b"/Contents <") + 11
    end, draw = signed.index(b">", start), random.Random(0)
    root = signed.upper().index(to_asn1(authority.certificate("root")).dump().hex().upper().encode())
    envelope = [at for at in range(start, end) if not root <= at < root + 400]  # a root's name rests on nothing
    for position in [*draw.sample(range(len(signed)), 15), *draw.sample(envelope, 100), len(signed) - 1]:
        forged = signed[:position] + (b"2" if signed[position] == ord("1") else b"1") + signed[position + 1 :]
        assert "failed" in judged(forged)[0], position - start


def add_page(writer):
    writer.insert_page(PageObject(writer.add_object(generic.StreamObject(stream_data=b"")), (0, 0, 595, 842)))


def add_text(writer):
    writer.add_stream_to_page(0, writer.add_object(generic.StreamObject(stream_data=b"0 0 99 99 re f")))


def replace_text(writer):
    reference = writer.find_page_for_modification(0)[0].get_object().raw_get("/Contents")
    writer.objects[0, reference.idnum] = generic.StreamObject(stream_data=b"0 0 99 99 re f")


def add_note(writer):
    note = generic.DictionaryObject({generic.NameObject("/Subtype"): generic.NameObject("/FreeText")})
    writer.register_annotation(writer.find_page_for_modification(0)[0], writer.add_object(note))


def add_action(writer):
    writer.root["/OpenAction"] = generic.DictionaryObject()
    writer.update_root()


def retitle(writer):
    writer.document_meta.title = "Entwurf"
    writer.update_root()


def redraw_block(writer):
    reference = writer.root["/AcroForm"]["/Fields"][0]["/AP"].raw_get("/N")
    writer.objects[0, reference.idnum] = generic.StreamObject(stream_data=b"")


def move_box(writer):
    box = writer.root["/AcroForm"]["/Fields"][1]
    box["/Rect"] = generic.ArrayObject(map(generic.NumberObject, (0, 0, 595, 842)))
    writer.update_container(box)


@pytest.mark.parametrize(
    ("edit", "finding"),
    [
        (add_page, "content was changed"),
        (add_text, "page 1 was changed"),
        (replace_text, "content was changed"),
        (add_note, "page 1 was changed"),
        (add_action, "catalogue"),
        (retitle, "title"),
        (redraw_block, "content was changed"),
        (move_box, "field was moved"),
    ],
)
def test_no_change_may_follow_a_signature_even_under_a_second_trusted_one(authority, pdf, judged, edit, finding):
    signed = sign_pdf(pdf, authority.key("office"))
    expect(judged(edited(signed, edit)), BROKEN, "appended")
    expect(judged(edited(signed, edit, authority.key("mayor"))), BROKEN, finding)


def test_what_else_may_and_may_not_follow_a_signature(authority, pdf, judged):
    signed, mayor = sign_pdf(pdf, authority.key("office")), authority.key("mayor")
    for tail in (b"\n", b"9.14", signed[-40:]):
        expect(judged(signed + tail), BROKEN, "appended")
    expect(judged(edited(signed + b"6 0 obj null endobj\n" + signed[-40:], nothing, mayor)), BROKEN, "hidden")
    expect(judged(edited(signed, nothing, mayor, fields.SigFieldSpec("x", 0, (50, 400, 550, 800)))), BROKEN, "covers")
    expect(judged(edited(signed, nothing, mayor, fields.SigFieldSpec("x", 0, (5, 400, 50, 500)))), PASSED)
    expect(judged(edited(pdf, nothing, mayor, md_algorithm="sha1")), BROKEN, "SHA-1")

    def add_data(writer):
        data = [authority.pki.service_registry.get_crl(authority.pki.service_registry.list_crl_repos()[0].label)]
        DocumentSecurityStore.supply_dss_in_writer(writer, None, crls=data)

    expect(judged(edited(signed, add_data)), PASSED, "validation data follows")
    expect(judged(edited(signed, add_data) + b"9.14"), BROKEN, "appended")
    expect(judged(edited(signed, lambda writer: (add_data(writer), replace_text(writer)))), BROKEN, "content")


def test_a_stranger_cannot_show_anything_by_way_of_a_field_or_a_time_stamp(authority, pdf, judged):
    signed = sign_pdf(pdf, authority.key("office"))
    stamper = Proof(authority.timestamp).stamper

    def stamped(edit, name="stamp"):
        edit(writer := IncrementalPdfFileWriter(io.BytesIO(signed)))
        return signers.PdfTimeStamper(stamper, name).timestamp_pdf(writer, "sha256").getvalue()

    def repeat_signature(writer):
        first, second = (field.get_object() for field in writer.root["/AcroForm"]["/Fields"])
        second["/V"], second["/AP"] = first.raw_get("/V"), first["/AP"]
        writer.update_container(second)

    expect(judged(stamped(nothing), ["office"]), PASSED, "follows the last signature")
    expect(judged(stamped(nothing, "signature-2"), ["office"]), BROKEN, "shows something")
    expect(judged(stamped(repeat_signature), ["office"]), BROKEN, "repeats another's")
    expect(judged(stamped(replace_text), ["office"]), BROKEN, "content was changed")


@pytest.mark.parametrize("kind", ["RSA-PSS", "brainpool"])
def test_the_algorithms_of_signature_cards_are_accepted(authority, pdf, judged, kind):
    private = authority.keys["office"] if kind == "RSA-PSS" else ec.generate_private_key(ec.BrainpoolP256R1())
    with issued_by(authority.key("issuer"), "Karte", private).signer() as signer:
        signer.prefer_pss = True
        metadata = signers.PdfSignatureMetadata("signature-1", "sha512")
        signed = signers.sign_pdf(IncrementalPdfFileWriter(io.BytesIO(pdf)), metadata, signer).getvalue()
    expect(judged(signed), PASSED, "Karte")


def issued_by(key, name, private, *extensions):
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    builder = x509.CertificateBuilder(key.certificate.subject, subject, private.public_key(), 7, day(-99), day(9))
    for extension in extensions:
        builder = builder.add_extension(extension, True)
    return SigningKey(private, builder.sign(key.private, hashes.SHA256()), (key.certificate,))


def test_every_signer_needs_a_trusted_certificate(authority, pdf, judged):
    office, stranger = authority.key("office"), SigningKey.throwaway("office")
    for trusted in ("root", "issuer", "office"):
        expect(judged(sign_pdf(pdf, office), [trusted]), PASSED, "PAdES B-B", "revocation is not ruled out")
    expect(judged(sign_pdf(pdf, office), []), "passed/skipped", "claims to be office")
    expect(judged(sign_pdf(pdf, stranger)), DISTRUSTED, "no trusted certificate")
    expect(judged(sign_pdf(sign_pdf(pdf, office), stranger)), DISTRUSTED, "no trusted certificate")
    expect(
        judged(sign_pdf(pdf, issued_by(office, "Gericht", stranger.private)), ["root", "office"]),
        DISTRUSTED,
        "no trusted",
    )
    expect(judged(sign_pdf(pdf, authority.key("cipher"))), DISTRUSTED, "key usage")


def test_a_signature_outlives_its_certificate_only_by_a_trusted_time_stamp(authority, pdf, judged):
    def signed(proof):
        return sign_pdf(pdf, authority.key("expired", proof))

    in_time = signed(authority.stamped(-60))
    expect(judged(in_time), PASSED, f"no later than {day(-60):%Y-%m-%d %H:%M} UTC")
    expect(judged(stamp_pdf(signed(None), authority.stamped(-60))), PASSED, "PAdES B-T")
    expect(judged(in_time, ["issuer"]), DISTRUSTED, "has expired", "no time stamp that you trust")
    expect(judged(in_time, ["expired"], clocks=["root"]), PASSED, "no later than")
    expect(judged(in_time, ["office"], clocks=["root"]), DISTRUSTED, "no trusted certificate vouches for this signer")
    expect(judged(signed(None)), DISTRUSTED, "has expired")
    expect(judged(signed(authority.stamped(-20))), DISTRUSTED, "has expired")
    expect(judged(signed(authority.stamped(-500))), DISTRUSTED, "not yet valid")
    stolen = signed(authority.stamped(-60, "stolen-clock"))
    expect(judged(stolen, crls=[authority.crl("root")]), DISTRUSTED, "has expired")
    valid = sign_pdf(pdf, authority.key("office", authority.stamped(-60)))
    expect(judged(valid, ["issuer"]), PASSED, "no trusted certificate vouches for the time stamp of clock")


def test_a_forged_or_borrowed_time_stamp(authority, pdf, judged):
    signed, other = (sign_pdf(pdf, authority.key(name, authority.stamped(-20))) for name in ("expired", "office"))
    true, false = (f"{day(days):%Y%m%d%H%M%S}".encode().hex().upper().encode() for days in (-20, -60))
    assert true in signed
    expect(judged(signed.replace(true, false)), BROKEN, "time stamp is forged")
    mine, theirs = (PdfFileReader(io.BytesIO(one)).embedded_signatures[0].pkcs7_content for one in (signed, other))
    envelope = cms.ContentInfo.load(mine)
    stamp = cms.ContentInfo.load(theirs)["content"]["signer_infos"][0]["unsigned_attrs"]
    envelope["content"]["signer_infos"][0]["unsigned_attrs"] = stamp
    borrowed = envelope.dump(force=True).ljust(len(mine), b"\0")
    forged = signed.replace(mine.hex().upper().encode(), borrowed.hex().upper().encode())
    expect(judged(forged), BROKEN, "made for something else")


def test_a_signer_cannot_attest_their_own_time(authority, pdf, judged):
    issuer = authority.key("issuer")
    clock = issued_by(
        issuer, "Uhr", authority.keys["clock"], x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.TIME_STAMPING])
    )
    with clock.signer() as signer, issuer.signer() as own:
        stamper = DummyTimeStamper(signer.signing_cert, signer.signing_key, fixed_dt=day(-60))
        writer = IncrementalPdfFileWriter(io.BytesIO(pdf))
        signed = signers.sign_pdf(writer, signers.PdfSignatureMetadata("signature-1"), own, stamper).getvalue()
    expect(judged(signed, ["issuer"]), PASSED, "judged as of today")


def test_a_revoked_signer(authority, pdf, judged):
    def signed(proof=None):
        return sign_pdf(pdf, authority.key("revoked", proof))

    earlier, since = authority.crl("issuer", -20), f"on {day(-10):%Y-%m-%d}"
    expect(judged(signed()), PASSED, "revocation is not ruled out")
    for trust in ("root", "revoked"):
        expect(judged(signed(), [trust], [earlier, authority.crl("issuer")]), DISTRUSTED, f"was revoked {since}")
    outdated = [authority.crl("issuer", -5)]
    expect(judged(signed(authority.stamped(-2)), crls=outdated), DISTRUSTED, "was revoked")
    expect(judged(signed(authority.stamped(-15)), crls=outdated), PASSED, f"revoked later, {since}")
    key = authority.key("revoked-ocsp")
    answers = Revocations.fetch(key.certificate, key.chain[0]).responses

    def add_answer(writer):
        DocumentSecurityStore.supply_dss_in_writer(writer, None, ocsps=map(OCSPResponse.load, answers))

    expect(judged(edited(pdf, add_answer, key)), DISTRUSTED, f"was revoked {since}")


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


def test_a_single_pdf_is_signed_in_place_unless_it_belongs_to_a_build(run, authority, pdf, judged, build, tmp_path):
    (report := tmp_path / "audit.pdf").write_bytes(pdf)
    report.chmod(0o600)
    assert "signed by mayor (PAdES B-B" in run("sign", report, "--key", authority.p12("mayor")).out
    expect(judged(report.read_bytes()), PASSED)
    assert (report.stat().st_mode & 0o777, {path.name for path in tmp_path.iterdir()}) == (0o600, {"out", "audit.pdf"})
    (tmp_path / "cut.pdf").write_bytes(pdf[:9000])
    for path, cause in (
        (build / "public" / "guide.pdf", "Sign the folder"),
        (build / "public" / "guide.json", "not a PDF"),
        (tmp_path / "cut.pdf", "cannot be read"),
        (tmp_path / "absent", "Check the path"),
    ):
        assert cause in run("sign", path, "--key", authority.p12("office")).err


@pytest.fixture(scope="module")
def nss(authority, tmp_path_factory):
    """The key store from which pdfsig signs."""
    store = f"sql:{tmp_path_factory.mktemp('nss')}"
    subprocess.run([program("certutil"), "-N", "-d", store, "--empty-password"], check=True)
    key = ["-i", authority.p12("office"), "-W", PASSPHRASE]
    subprocess.run([program("pk12util"), "-d", store, *key], check=True, capture_output=True)
    return store


@pytest.mark.parametrize("way", [["-add-signature"], ["-sign", "signature-2"]])
def test_a_pdf_signed_by_other_software_is_taken_in(run, authority, build, judged, nss, tmp_path, way):
    assert run("sign", build, "--key", authority.p12("mayor")).status == 0
    card, ours = tmp_path / "card.pdf", build / "public" / "guide.pdf"
    subprocess.run([program("pdfsig"), "-nssdir", nss, "-nick", "office", *way, ours, card], capture_output=True)
    content = card.read_bytes()
    expect(judged(content), PASSED, "PAdES B-B by mayor; PKCS#7, not PAdES by office")
    shutil.copy(card, ours)  # as when it is signed where it lies
    assert "--pdf" in run("sign", build, "--timestamp", authority.timestamp).err
    assert run("sign", build, "--pdf", ours).status == 0
    assert archive.unpack(build / "restricted" / "archive.zip")["guide.pdf"] == ours.read_bytes() == content
    assert run("sign", build, "--timestamp", authority.timestamp).status == 0
    verdict = guidebuilder.verify(build / "restricted" / "archive.zip", authority.pem("root"), card)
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


@pytest.fixture(scope="module")
def token(authority, tmp_path_factory):
    """The library of a SoftHSM token that holds two keys."""
    import pkcs11
    from pkcs11.util.x509 import decode_x509_certificate

    tool, place = program("softhsm2-util"), tmp_path_factory.mktemp("token")
    library = str(required(next(Path(tool).parents[1].glob("lib*/softhsm/libsofthsm2.so"), None), "libsofthsm2"))
    (place / "tokens").mkdir()
    (place / "softhsm.conf").write_text(f"directories.tokendir = {place / 'tokens'}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOFTHSM2_CONF", str(place / "softhsm.conf"))
        subprocess.run([tool, "--init-token", "--free", "--label", "Karte", "--pin", PIN, "--so-pin", PIN], check=True)
        for number, name in enumerate(("office", "mayor")):
            key = ["--import", authority.folder / f"{name}.key", "--label", name, "--id", f"0{number}"]
            subprocess.run([tool, *key, "--token", "Karte", "--pin", PIN], check=True)
        with pkcs11.lib(library).get_token(token_label="Karte").open(rw=True, user_pin=PIN) as session:
            for number, name in enumerate(("office", "mayor", "issuer")):
                stored = decode_x509_certificate(to_asn1(authority.certificate(name)).dump())
                session.create_object(stored | {pkcs11.Attribute.ID: bytes([number]), pkcs11.Attribute.TOKEN: True})
        yield library


def test_a_token_signs_with_either_kind_of_key(run, token, pdf, judged, tmp_path, monkeypatch):
    (report := tmp_path / "audit.pdf").write_bytes(pdf)
    assert '"office"' in run("sign", report, "--token", token).err
    assert '"Karte"' in run("sign", report, "--token", token, "--token-label", "Andere").err
    for name in ("office", "mayor"):
        result = run("sign", report, "--token", token, "--key-label", name)
        assert result.status == 0, result.err
    expect(judged(report.read_bytes()), PASSED, "office; mayor")
    monkeypatch.delenv("GUIDEBUILDER_TOKEN_PIN")
    assert "needs its PIN" in run("sign", report, "--token", token).err


def test_no_secret_reaches_an_output_or_a_traceback(run, authority, token, build, caplog):
    caplog.set_level("INFO")
    address = authority.url.replace("//", f"//amt:{PIN}@")
    keys = [SigningKey.load(authority.p12("office"), proof=Proof(f"{address}/test/tsa/clock"))]
    keys.append(SigningKey.from_token(token, key_label="mayor"))
    said = [repr(keys), repr(keys[1].private), *(repr(guidebuilder.sign(build, key)) for key in keys)]
    for attempt in (
        lambda: SigningKey.load(authority.p12("office"), PASSPHRASE + "x"),
        lambda: SigningKey.load(authority.p12("office"), PASSPHRASE + "\udcff"),
        lambda: SigningKey.load(authority.p12("expired")),
        lambda: SigningKey.load(authority.p12("office"), proof=Proof(f"{address}/none")),
        lambda: SigningKey.load(authority.p12("office"), proof=Proof(f"{address}:x:y")),
        lambda: SigningKey.from_token(token, PIN + "0"),
    ):
        with pytest.raises(GuidebuilderError) as caught:
            attempt()
        said += traceback.format_exception(caught.value)
    files = [*contents(build).values(), *archive.unpack(build / "restricted" / "archive.zip").values()]
    everything = b"".join([*files, "".join([*said, caplog.text]).encode()])
    prime, scalar = (
        authority.keys["office"].private_numbers().p,
        authority.keys["mayor"].private_numbers().private_value,
    )
    for secret in (PASSPHRASE.encode(), PIN.encode(), prime.to_bytes(128), scalar.to_bytes(32)):
        assert not any(form in everything for form in (secret, secret.hex().encode(), secret.hex().upper().encode()))


def test_a_passphrase_is_asked_for_at_a_terminal(run, authority, build, monkeypatch):
    monkeypatch.delenv("GUIDEBUILDER_KEY_PASSPHRASE")
    assert "passphrase is wrong or missing" in run("sign", build, "--key", authority.p12("office")).err
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("typer.prompt", lambda question, hide_input, err: hide_input and PASSPHRASE)
    result = run("sign", build, "--key", authority.p12("office"))
    assert (result.status, PASSPHRASE in result.out + result.err) == (0, False)
