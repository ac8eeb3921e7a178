"""Are the PDFs signed, and by someone whom the auditor trusts?"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from cryptography.x509 import Certificate

from guidebuilder.audit.verdict import Check
from guidebuilder.seal.inspection import Signatures, inspect_signatures
from guidebuilder.seal.revocation import Revocations
from guidebuilder.seal.trust import Trust


def check_signatures(
    pdfs: Mapping[str, bytes],
    trusted: Sequence[Certificate],
    crls: Iterable[str | Path] = (),
    clocks: Sequence[Certificate] = (),
) -> Iterator[Check]:
    """`crls` are revocation lists of the auditor's own, which count beside those in the PDFs.

    `clocks` vouch for time stamps, and for no signer.
    """
    revocations = Revocations.load(*crls)
    found = {name: inspect_signatures(pdf) for name, pdf in pdfs.items()}
    broken = [
        f"{name}: {fault}"
        for name, one in found.items()
        for fault in one.broken or (() if one.signatures else ("it is not signed",))
    ]
    check = Check.of("signature", broken if pdfs else ["there is no PDF"], "each PDF's signature covers the whole file")
    if check.status != "passed":
        yield check
        yield Check.skipped("signer", "it takes valid signatures to show who signed")
    else:
        yield check.model_copy(update={"remarks": tuple(_levels(found))})
        yield _check_signers(list(found.values()), trusted, revocations, clocks)


def _levels(found: Mapping[str, Signatures]) -> Iterator[str]:
    for name, one in found.items():
        yield f"{name}: {'; '.join(f'{signature.level} by {signature.signer}' for signature in one.signatures)}"
        if one.loose_end:
            yield f"{name}: a time stamp or validation data follows the last signature, and changes no page"


def _check_signers(
    found: Sequence[Signatures], trusted: Sequence[Certificate], revocations: Revocations, clocks: Sequence[Certificate]
) -> Check:
    known = [certificate for one in found for certificate in one.certificates]
    trust = Trust(trusted, known, sum((one.revocations for one in found), revocations), clocks)
    named = [(signature.signer, signature) for one in found for signature in one.signatures]
    signers = "; ".join(dict.fromkeys(name for name, _ in named))
    if not trusted:
        return Check.skipped("signer", f"the signer claims to be {signers}; name a certificate with --trust")
    faults = dict.fromkeys(f"{name}: {fault}" for name, signature in named for fault in trust.faults(signature))
    check = Check.of("signer", faults, f"{signers}, for whom your certificate vouches")
    remarks = (f"{name}: {remark}" for name, signature in named for remark in trust.remarks(signature))
    return check if faults else check.model_copy(update={"remarks": tuple(dict.fromkeys(remarks))})
