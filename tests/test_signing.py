"""Keys and signatures."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs12

import guidebuilder
from guidebuilder.audit.signatures import check_signatures
from guidebuilder.seal import archive
from guidebuilder.seal.keys import SigningKey
from guidebuilder.seal.signatures import inspect_signatures, sign_pdf


@pytest.fixture
def members(signed):
    return archive.unpack(signed.built.archive)


def unsigned(pdf):
    return pdf[: pdf.index(b"%%EOF") + 6]


def test_any_changed_byte_of_a_pdf_is_caught(members, signed):
    pdf = members["guide.pdf"]
    start = pdf.rindex(b"/Contents <") + 11
    end = pdf.index(b">", start)
    random = np.random.default_rng(0)
    for position in [*random.integers(0, len(pdf), 25), *random.integers(start, end, 150), len(pdf) - 1]:
        forged = pdf[:position] + (b"2" if pdf[position] == ord("1") else b"1") + pdf[position + 1 :]
        checks = check_signatures({"guide.pdf": forged}, [signed.key.certificate])
        assert "failed" in [check.status for check in checks], position - start


def issue(name, private, issuer=None, days=(-1, 30), may_sign=True):
    subject, now = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.now(UTC)
    issuer_name, issuer_key = (issuer[0].subject, issuer[1]) if issuer else (subject, private)
    usage = x509.KeyUsage(may_sign, False, True, False, False, issuer is None, False, False, False)
    return (
        x509.CertificateBuilder(
            issuer_name, subject, private.public_key(), x509.random_serial_number(), *(now + timedelta(d) for d in days)
        )
        .add_extension(x509.BasicConstraints(issuer is None, None), True)
        .add_extension(usage, True)
        .sign(issuer_key, hashes.SHA256())
    )


def test_key_files_from_an_authority(members, tmp_path, monkeypatch):
    root_key, private = (rsa.generate_private_key(65537, 2048) for _ in range(2))
    root = issue("Wurzel", root_key), root_key

    def load(passphrase="geheim", **limits):
        certificate = issue("Amt", private, root, **limits)
        encryption = serialization.BestAvailableEncryption(b"geheim")
        (tmp_path / "k.p12").write_bytes(
            pkcs12.serialize_key_and_certificates(b"", private, certificate, [root[0]], encryption)
        )
        monkeypatch.setenv("GUIDEBUILDER_KEY_PASSPHRASE", passphrase)
        return SigningKey.load(tmp_path / "k.p12")

    key = load()
    pdf = sign_pdf(unsigned(members["guide.pdf"]), key)
    for trusted in (root[0], key.certificate):
        assert vars(inspect_signatures(pdf, [trusted])) == {"signers": ("Amt",), "broken": (), "distrust": ()}
    for fault, message in (
        ({"passphrase": "x"}, "passphrase"),
        ({"days": (-9, -1)}, "expired"),
        ({"may_sign": False}, "usage"),
    ):
        with pytest.raises(guidebuilder.GuidebuilderError, match=message):
            load(**fault)
    expired = SigningKey(private, issue("Amt", private, root, days=(-9, -1)))
    assert "expired" in inspect_signatures(sign_pdf(unsigned(pdf), expired), [root[0]]).distrust[0]
