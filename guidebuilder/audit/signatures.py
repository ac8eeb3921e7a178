"""Are the PDFs signed, and by someone whom the auditor trusts?"""

from collections.abc import Iterator, Mapping, Sequence

from cryptography.x509 import Certificate

from guidebuilder.audit.verdict import Check
from guidebuilder.errors import listing
from guidebuilder.seal.signatures import inspect_signatures


def check_signatures(pdfs: Mapping[str, bytes], trusted: Sequence[Certificate]) -> Iterator[Check]:
    found = {name: inspect_signatures(pdf, trusted) for name, pdf in pdfs.items()}
    broken = [f"{name}: {fault}" for name, signatures in found.items() for fault in signatures.broken]
    unsigned = [name for name, signatures in found.items() if not signatures.signers and not signatures.broken]
    broken += [f"{name}: it is not signed" for name in unsigned]
    yield Check.of("signature", broken if pdfs else ["there is no PDF"], "each PDF's signature covers the whole file")

    signers = listing(dict.fromkeys(name for signatures in found.values() for name in signatures.signers))
    distrust = dict.fromkeys(fault for signatures in found.values() for fault in signatures.distrust)
    if broken or not pdfs:
        yield Check.skipped("signer", "it takes valid signatures to show who signed")
    elif not trusted:
        yield Check.skipped("signer", f"the signer claims to be {signers}; name a certificate with --trust")
    else:
        yield Check.of("signer", distrust, f"{signers}, for whom your certificate vouches")
