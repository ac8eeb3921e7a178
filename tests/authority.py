"""A certificate authority with time stamps, revocation lists and OCSP, served by certomancer on loopback."""

import subprocess
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cached_property
from wsgiref.simple_server import WSGIRequestHandler, make_server

from certomancer.integrations.animator import FAKE_TIME_HEADER, Animator, AnimatorArchStore
from certomancer.registry import ArchLabel, CertLabel, CertomancerConfig, ServiceLabel
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from programs import program
from pyhanko.sign.timestamps import HTTPTimeStamper

from guidebuilder.audit.signatures import check_signatures
from guidebuilder.seal.certificates import from_asn1
from guidebuilder.seal.keys import SigningKey
from guidebuilder.seal.proof import Proof

PASSPHRASE, PIN = "sehr-geheimes-Wört", "73915528"
PASSED, BROKEN, DISTRUSTED = "passed/passed", "failed/skipped", "passed/failed"
NOW = datetime.now(UTC).replace(microsecond=0)


def day(offset):
    return NOW + timedelta(offset)


def _certificate(issuer, *usage, days=(-900, 900), revoked=None, purpose=None, status="crl"):
    extensions = [{"id": "key_usage", "critical": True, "smart-value": {"schema": "key-usage", "params": list(usage)}}]
    if "key_cert_sign" in usage:
        extensions.append({"id": "basic_constraints", "critical": True, "value": {"ca": True}})
    if purpose:
        extensions.append({"id": "extended_key_usage", "critical": True, "value": [purpose]})
    if status == "crl":
        where = {"schema": "crl-dist-url", "params": {"crl-repo-names": [issuer]}}
        extensions.append({"id": "crl_distribution_points", "smart-value": where})
    elif status == "ocsp":
        where = {"schema": "aia-urls", "params": {"ocsp-responder-names": [issuer]}}
        extensions.append({"id": "authority_information_access", "smart-value": where})
    validity = {"valid-from": day(days[0]).isoformat(), "valid-to": day(days[1]).isoformat()}
    revocation = (
        {"revocation": {"revoked-since": day(revoked).isoformat(), "reason": "key_compromise"}} if revoked else {}
    )
    return {"issuer": issuer, "validity": validity, "extensions": extensions, **revocation}


def _certificates():
    return {
        "root": _certificate("root", "key_cert_sign", "crl_sign", "digital_signature", status=None),
        "issuer": _certificate("root", "key_cert_sign", "crl_sign", "digital_signature"),
        "clock": _certificate("root", "digital_signature", purpose="time_stamping"),
        "stolen-clock": _certificate("root", "digital_signature", purpose="time_stamping", revoked=-5),
        "office": _certificate("issuer", "digital_signature"),
        "mayor": _certificate("issuer", "non_repudiation", status="ocsp"),
        "expired": _certificate("issuer", "digital_signature", days=(-400, -30)),
        "revoked": _certificate("issuer", "digital_signature", revoked=-10),
        "revoked-ocsp": _certificate("issuer", "digital_signature", revoked=-10, status="ocsp"),
        "cipher": _certificate("issuer", "key_encipherment"),
    }


class _Quiet(WSGIRequestHandler):
    def log_message(self, *arguments):
        self.server.requests += 1


class Authority:
    def __init__(self, folder, server):
        self.folder, self.server, self.url = folder, server, f"http://127.0.0.1:{server.server_port}"
        certificates = _certificates()
        curve = ec.SECP256R1()
        self.keys = {name: ec.generate_private_key(curve) for name in certificates}
        self.keys |= {name: rsa.generate_private_key(65537, 2048) for name in ("office", "clock", "stolen-clock")}
        for name, key in self.keys.items():
            plain = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            (folder / f"{name}.key").write_bytes(key.private_bytes(*plain))
        lists = {
            name: {"for-issuer": name, "signing-key": name, "simulated-update-schedule": "P1D"}
            for name in ("root", "issuer")
        }
        architecture = {
            "keyset": "keys",
            "entities": {name: {"common-name": name} for name in certificates},
            "certs": certificates,
            "services": {
                "crl-repo": lists,
                "ocsp": {"issuer": {"for-issuer": "issuer", "responder-cert": "issuer", "signing-key": "issuer"}},
                "time-stamping": {
                    name: {"signing-key": name, "signing-cert": name} for name in ("clock", "stolen-clock")
                },
            },
        }
        keys = {name: {"path": f"{name}.key"} for name in self.keys}
        settings = {"keysets": {"keys": {"keys": keys}}, "pki-architectures": {"test": architecture}}
        config = CertomancerConfig(settings, str(folder), external_url_prefix=self.url)
        self.pki = config.get_pki_arch(ArchLabel("test"))
        server.set_app(Animator(AnimatorArchStore(config.pki_archs), with_web_ui=False))
        self.timestamp = f"{self.url}/test/tsa/clock"

    def certificate(self, name):
        return from_asn1(self.pki.get_cert(CertLabel(name)))

    def pem(self, name):
        (path := self.folder / f"{name}.pem").write_bytes(
            self.certificate(name).public_bytes(serialization.Encoding.PEM)
        )
        return path

    def p12(self, name, chain=("issuer", "root")):
        encryption = serialization.BestAvailableEncryption(PASSPHRASE.encode())
        parts = name.encode(), self.keys[name], self.certificate(name), list(map(self.certificate, chain)), encryption
        (path := self.folder / f"{name}-{len(chain)}.p12").write_bytes(pkcs12.serialize_key_and_certificates(*parts))
        return path

    def crl(self, name, days=0):
        crl = self.pki.service_registry.get_crl(ServiceLabel(name), at_time=day(days))
        (path := self.folder / f"{name}{days}.crl").write_bytes(crl.dump())
        return path

    def key(self, name, proof=None):
        """Past the checks of `SigningKey.load`, as other software might sign."""
        chain = self.certificate("issuer"), self.certificate("root")
        return SigningKey(self.keys[name], self.certificate(name), chain, proof or Proof())

    def stamped(self, days, service="clock"):
        """A proof whose service tells the time of another day."""
        proof, address = Proof(self.timestamp), f"{self.url}/test/tsa/{service}"
        vars(proof)["stamper"] = HTTPTimeStamper(address, headers={FAKE_TIME_HEADER: day(days).isoformat()})
        return proof

    @cached_property
    def nss(self):
        """The key store from which pdfsig signs."""
        (self.folder / "nss").mkdir(exist_ok=True)
        store = f"sql:{self.folder / 'nss'}"
        subprocess.run([program("certutil"), "-N", "-d", store, "--empty-password"], check=True)
        key = ["-i", self.p12("office"), "-W", PASSPHRASE]
        subprocess.run([program("pk12util"), "-d", store, *key], check=True, capture_output=True)
        return store

    def judged(self, pdf, trust=("root",), crls=(), clocks=()):
        """The status and the words of both checks."""
        trusted = [self.certificate(one) if isinstance(one, str) else one for one in trust]
        checks = list(check_signatures({"guide.pdf": pdf}, trusted, crls, list(map(self.certificate, clocks))))
        words = "\n".join(line for check in checks for line in (*check.findings, *check.remarks))
        assert "qualif" not in words
        return "/".join(check.status for check in checks), words


def expect(outcome, status, *phrases):
    assert outcome[0] == status, outcome
    assert all(phrase in outcome[1] for phrase in phrases), outcome


@contextmanager
def serving(folder):
    with make_server("127.0.0.1", 0, None, handler_class=_Quiet) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield Authority(folder, server)
        server.shutdown()
