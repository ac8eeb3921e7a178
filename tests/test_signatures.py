"""A specimen for each thing about a signature or time stamp that `verify` must catch."""

import io
import random

import pytest
from asn1crypto import cms
from asn1crypto.ocsp import OCSPResponse
from authority import BROKEN, DISTRUSTED, PASSED, day, expect
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.pdf_utils.writer import PageObject
from pyhanko.sign import fields, signers
from pyhanko.sign.timestamps import DummyTimeStamper
from pyhanko.sign.validation import DocumentSecurityStore
from specimens import edited, nothing, replace_text

from guidebuilder import Proof, Revocations, SigningKey
from guidebuilder.seal.certificates import to_asn1
from guidebuilder.seal.signatures import sign_pdf, stamp_pdf


@pytest.mark.parametrize("name", ["office", "mayor"])
def test_any_changed_byte_of_a_pdf_is_caught(authority, pdf, name):
    signed = sign_pdf(pdf, authority.key(name))
    start = signed.rindex(b"/Contents <") + 11
    end, draw = signed.index(b">", start), random.Random(0)
    root = signed.upper().index(to_asn1(authority.certificate("root")).dump().hex().upper().encode())
    envelope = [at for at in range(start, end) if not root <= at < root + 400]  # a root's name rests on nothing
    for position in [*draw.sample(range(len(signed)), 15), *draw.sample(envelope, 100), len(signed) - 1]:
        forged = signed[:position] + (b"2" if signed[position] == ord("1") else b"1") + signed[position + 1 :]
        assert "failed" in authority.judged(forged)[0], position - start


def add_page(writer):
    writer.insert_page(PageObject(writer.add_object(generic.StreamObject(stream_data=b"")), (0, 0, 595, 842)))


def add_text(writer):
    writer.add_stream_to_page(0, writer.add_object(generic.StreamObject(stream_data=b"0 0 99 99 re f")))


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
def test_no_change_may_follow_a_signature_even_under_a_second_trusted_one(authority, pdf, edit, finding):
    signed = sign_pdf(pdf, authority.key("office"))
    expect(authority.judged(edited(signed, edit)), BROKEN, "appended")
    expect(authority.judged(edited(signed, edit, authority.key("mayor"))), BROKEN, finding)


def test_what_else_may_and_may_not_follow_a_signature(authority, pdf):
    signed, mayor = sign_pdf(pdf, authority.key("office")), authority.key("mayor")
    for tail in (b"\n", b"9.14", signed[-40:]):
        expect(authority.judged(signed + tail), BROKEN, "appended")
    expect(authority.judged(edited(signed + b"6 0 obj null endobj\n" + signed[-40:], nothing, mayor)), BROKEN, "hidden")
    expect(
        authority.judged(edited(signed, nothing, mayor, fields.SigFieldSpec("x", 0, (50, 400, 550, 800)))),
        BROKEN,
        "covers",
    )
    expect(authority.judged(edited(signed, nothing, mayor, fields.SigFieldSpec("x", 0, (5, 400, 50, 500)))), PASSED)
    expect(authority.judged(edited(pdf, nothing, mayor, md_algorithm="sha1")), BROKEN, "SHA-1")

    def add_data(writer):
        data = [authority.pki.service_registry.get_crl(authority.pki.service_registry.list_crl_repos()[0].label)]
        DocumentSecurityStore.supply_dss_in_writer(writer, None, crls=data)

    expect(authority.judged(edited(signed, add_data)), PASSED, "validation data follows")
    expect(authority.judged(edited(signed, add_data) + b"9.14"), BROKEN, "appended")
    expect(authority.judged(edited(signed, lambda writer: (add_data(writer), replace_text(writer)))), BROKEN, "content")


def test_a_stranger_cannot_show_anything_by_way_of_a_field_or_a_time_stamp(authority, pdf):
    signed = sign_pdf(pdf, authority.key("office"))
    stamper = Proof(authority.timestamp).stamper

    def stamped(edit, name="stamp"):
        edit(writer := IncrementalPdfFileWriter(io.BytesIO(signed)))
        return signers.PdfTimeStamper(stamper, name).timestamp_pdf(writer, "sha256").getvalue()

    def repeat_signature(writer):
        first, second = (field.get_object() for field in writer.root["/AcroForm"]["/Fields"])
        second["/V"], second["/AP"] = first.raw_get("/V"), first["/AP"]
        writer.update_container(second)

    expect(authority.judged(stamped(nothing), ["office"]), PASSED, "follows the last signature")
    expect(authority.judged(stamped(nothing, "signature-2"), ["office"]), BROKEN, "shows something")
    expect(authority.judged(stamped(repeat_signature), ["office"]), BROKEN, "repeats another's")
    expect(authority.judged(stamped(replace_text), ["office"]), BROKEN, "content was changed")


@pytest.mark.parametrize("kind", ["RSA-PSS", "brainpool"])
def test_the_algorithms_of_signature_cards_are_accepted(authority, pdf, kind):
    private = authority.keys["office"] if kind == "RSA-PSS" else ec.generate_private_key(ec.BrainpoolP256R1())
    with issued_by(authority.key("issuer"), "Karte", private).signer() as signer:
        signer.prefer_pss = True
        metadata = signers.PdfSignatureMetadata("signature-1", "sha512")
        signed = signers.sign_pdf(IncrementalPdfFileWriter(io.BytesIO(pdf)), metadata, signer).getvalue()
    expect(authority.judged(signed), PASSED, "Karte")


def issued_by(key, name, private, *extensions):
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    builder = x509.CertificateBuilder(key.certificate.subject, subject, private.public_key(), 7, day(-99), day(9))
    for extension in extensions:
        builder = builder.add_extension(extension, True)
    return SigningKey(private, builder.sign(key.private, hashes.SHA256()), (key.certificate,))


def test_every_signer_needs_a_trusted_certificate(authority, pdf):
    office, stranger = authority.key("office"), SigningKey.throwaway("office")
    for trusted in ("root", "issuer", "office"):
        expect(authority.judged(sign_pdf(pdf, office), [trusted]), PASSED, "PAdES B-B", "revocation is not ruled out")
    expect(authority.judged(sign_pdf(pdf, office), []), "passed/skipped", "claims to be office")
    expect(authority.judged(sign_pdf(pdf, stranger)), DISTRUSTED, "no trusted certificate")
    expect(authority.judged(sign_pdf(sign_pdf(pdf, office), stranger)), DISTRUSTED, "no trusted certificate")
    expect(
        authority.judged(sign_pdf(pdf, issued_by(office, "Gericht", stranger.private)), ["root", "office"]),
        DISTRUSTED,
        "no trusted",
    )
    expect(authority.judged(sign_pdf(pdf, authority.key("cipher"))), DISTRUSTED, "key usage")


def test_a_signature_outlives_its_certificate_only_by_a_trusted_time_stamp(authority, pdf):
    def signed(proof):
        return sign_pdf(pdf, authority.key("expired", proof))

    in_time = signed(authority.stamped(-60))
    expect(authority.judged(in_time), PASSED, f"no later than {day(-60):%Y-%m-%d %H:%M} UTC")
    expect(authority.judged(stamp_pdf(signed(None), authority.stamped(-60))), PASSED, "PAdES B-T")
    expect(authority.judged(in_time, ["issuer"]), DISTRUSTED, "has expired", "no time stamp that you trust")
    expect(authority.judged(in_time, ["expired"], clocks=["root"]), PASSED, "no later than")
    expect(
        authority.judged(in_time, ["office"], clocks=["root"]),
        DISTRUSTED,
        "no trusted certificate vouches for this signer",
    )
    expect(authority.judged(signed(None)), DISTRUSTED, "has expired")
    expect(authority.judged(signed(authority.stamped(-20))), DISTRUSTED, "has expired")
    expect(authority.judged(signed(authority.stamped(-500))), DISTRUSTED, "not yet valid")
    stolen = signed(authority.stamped(-60, "stolen-clock"))
    expect(authority.judged(stolen, crls=[authority.crl("root")]), DISTRUSTED, "has expired")
    valid = sign_pdf(pdf, authority.key("office", authority.stamped(-60)))
    expect(authority.judged(valid, ["issuer"]), PASSED, "no trusted certificate vouches for the time stamp of clock")


def test_a_forged_or_borrowed_time_stamp(authority, pdf):
    signed, other = (sign_pdf(pdf, authority.key(name, authority.stamped(-20))) for name in ("expired", "office"))
    true, false = (f"{day(days):%Y%m%d%H%M%S}".encode().hex().upper().encode() for days in (-20, -60))
    assert true in signed
    expect(authority.judged(signed.replace(true, false)), BROKEN, "time stamp is forged")
    mine, theirs = (PdfFileReader(io.BytesIO(one)).embedded_signatures[0].pkcs7_content for one in (signed, other))
    envelope = cms.ContentInfo.load(mine)
    stamp = cms.ContentInfo.load(theirs)["content"]["signer_infos"][0]["unsigned_attrs"]
    envelope["content"]["signer_infos"][0]["unsigned_attrs"] = stamp
    borrowed = envelope.dump(force=True).ljust(len(mine), b"\0")
    forged = signed.replace(mine.hex().upper().encode(), borrowed.hex().upper().encode())
    expect(authority.judged(forged), BROKEN, "made for something else")


def test_a_signer_cannot_attest_their_own_time(authority, pdf):
    issuer = authority.key("issuer")
    clock = issued_by(
        issuer, "Uhr", authority.keys["clock"], x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.TIME_STAMPING])
    )
    with clock.signer() as signer, issuer.signer() as own:
        stamper = DummyTimeStamper(signer.signing_cert, signer.signing_key, fixed_dt=day(-60))
        writer = IncrementalPdfFileWriter(io.BytesIO(pdf))
        signed = signers.sign_pdf(writer, signers.PdfSignatureMetadata("signature-1"), own, stamper).getvalue()
    expect(authority.judged(signed, ["issuer"]), PASSED, "judged as of today")


def test_a_revoked_signer(authority, pdf):
    def signed(proof=None):
        return sign_pdf(pdf, authority.key("revoked", proof))

    earlier, since = authority.crl("issuer", -20), f"on {day(-10):%Y-%m-%d}"
    expect(authority.judged(signed()), PASSED, "revocation is not ruled out")
    for trust in ("root", "revoked"):
        expect(
            authority.judged(signed(), [trust], [earlier, authority.crl("issuer")]), DISTRUSTED, f"was revoked {since}"
        )
    outdated = [authority.crl("issuer", -5)]
    expect(authority.judged(signed(authority.stamped(-2)), crls=outdated), DISTRUSTED, "was revoked")
    expect(authority.judged(signed(authority.stamped(-15)), crls=outdated), PASSED, f"revoked later, {since}")
    key = authority.key("revoked-ocsp")
    answers = Revocations.fetch(key.certificate, key.chain[0]).responses

    def add_answer(writer):
        DocumentSecurityStore.supply_dss_in_writer(writer, None, ocsps=map(OCSPResponse.load, answers))

    expect(authority.judged(edited(pdf, add_answer, key)), DISTRUSTED, f"was revoked {since}")
