"""Makes the signed archive that the tests keep for a format: `python scripts/keep_format.py tests/formats/N`.

Run it once, when that format is released. Its key is thrown away, and its certificate does not expire.
"""

import shutil
import sys
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

import guidebuilder
from guidebuilder.seal.keys import SigningKey


def lasting_key() -> SigningKey:
    key = SigningKey.throwaway("Kleinstadt (Test)")
    assert isinstance(key.private, ec.EllipticCurvePrivateKey)
    name, start, never = (
        key.certificate.subject,
        key.certificate.not_valid_before_utc,
        datetime(9999, 12, 31, tzinfo=UTC),
    )
    builder = x509.CertificateBuilder(name, name, key.private.public_key(), 1, start.replace(year=2020), never)
    return replace(key, certificate=builder.sign(key.private, hashes.SHA256()))


if __name__ == "__main__":
    folder, key = Path(sys.argv[1]), lasting_key()
    with tempfile.TemporaryDirectory() as scratch:
        built = guidebuilder.build(folder / "study.toml", scratch, key)
        shutil.copyfile(built.archive, folder / "archive.zip")
        shutil.copyfile(built.folder / "public" / "guide.json", folder / "guide.json")
    (folder / "office.pem").write_bytes(key.certificate_pem)
