"""Keys on a token, and the secrets that open a token or a key file."""

import subprocess
import sys
import traceback
from pathlib import Path

import pytest
from authority import PASSED, PASSPHRASE, PIN, expect
from programs import program, required
from specimens import contents

import guidebuilder
from guidebuilder import GuidebuilderError, Proof, SigningKey
from guidebuilder.seal import archive
from guidebuilder.seal.certificates import to_asn1

pytestmark = pytest.mark.usefixtures("secrets")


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


def test_a_token_signs_with_either_kind_of_key(run, authority, token, pdf, tmp_path, monkeypatch):
    (report := tmp_path / "audit.pdf").write_bytes(pdf)
    assert '"office"' in run("sign", report, "--token", token).err
    assert '"Karte"' in run("sign", report, "--token", token, "--token-label", "Andere").err
    for name in ("office", "mayor"):
        result = run("sign", report, "--token", token, "--key-label", name)
        assert result.status == 0, result.err
    expect(authority.judged(report.read_bytes()), PASSED, "office; mayor")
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
