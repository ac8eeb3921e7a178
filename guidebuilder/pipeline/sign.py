"""Signs what was built and reviewed earlier. Nothing is computed again, and no digest changes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from guidebuilder.errors import GuidebuilderError, listing, refuse
from guidebuilder.files import read_file, replace_file
from guidebuilder.seal import archive
from guidebuilder.seal.certificates import unfit_for_signing
from guidebuilder.seal.folder import ARCHIVE, PUBLIC, PUBLIC_FILES, RESTRICTED, amend, locked, was_interrupted
from guidebuilder.seal.imprint import last_page
from guidebuilder.seal.inspection import MAX_PDF_BYTES, Signature, inspect_signatures
from guidebuilder.seal.keys import SigningKey
from guidebuilder.seal.proof import Proof
from guidebuilder.seal.signatures import sign_pdf, stamp_pdf

_REBUILD = "Restore it, or build again."


@dataclass(frozen=True)
class Signed:
    """The signatures that each PDF now has. `archive` is None for a single PDF."""

    pdfs: Mapping[Path, tuple[Signature, ...]]
    archive: Path | None


def sign(
    target: str | Path,
    key: str | Path | SigningKey | Proof | None = None,
    *,
    passphrase: str | None = None,
    pdf: str | Path | Iterable[str | Path] = (),
) -> Signed:
    """Sign the folder of a build, or one PDF. A `Proof` in place of a key adds a time stamp to the signatures.

    `pdf` names copies of the build's PDFs that were signed elsewhere. They are taken in first.
    """
    path, copies = Path(target), [Path(pdf)] if isinstance(pdf, str | Path) else [Path(one) for one in pdf]
    means = key if key is None or isinstance(key, Proof) else SigningKey.of(key, passphrase)
    if means is None and not copies:
        raise GuidebuilderError("Name a key with --key or --token, a signed file with --pdf, or a --timestamp service.")
    if path.is_dir():
        return _sign_build(path, means, copies)
    if copies or means is None:
        raise GuidebuilderError(f"{path}: is not the folder of a build, so it cannot take in a file with --pdf.")
    folder = path.resolve().parent.parent
    if path.resolve().parent.name == PUBLIC and path.name in archive.PDFS and (folder / RESTRICTED / ARCHIVE).exists():
        raise GuidebuilderError(f"{path}: belongs to a build. Sign the folder {folder}, so that its archive keeps up.")
    signed = _signed(path, read_file(path, MAX_PDF_BYTES), means)
    replace_file(path, [signed])
    return Signed({path: inspect_signatures(signed).signatures}, None)


def _sign_build(folder: Path, means: SigningKey | Proof | None, copies: list[Path]) -> Signed:
    packed = folder / RESTRICTED / ARCHIVE
    if not (packed.exists() or was_interrupted(folder)):
        raise GuidebuilderError(f"{folder}: holds no build. Name the folder in which {PUBLIC} and {RESTRICTED} lie.")
    with locked(folder):
        try:
            members = archive.unpack(packed)
            refuse([f"{packed}: {finding}. {_REBUILD}" for finding in archive.manifest_findings(members)])
        except archive.DamagedArchiveError as error:
            raise GuidebuilderError(*(f"{packed}: {problem}. {_REBUILD}" for problem in error.problems)) from error
        pdfs = {name: members[name] for name in archive.PDFS}
        for copy in copies:
            pdfs |= _taken_in(copy, pdfs)
        refuse(list(_disagreements(folder / PUBLIC, members, pdfs)))
        if means is not None:
            pending = [name for name in pdfs if not _bears(pdfs[name], means)] or list(pdfs)
            pdfs |= {name: _signed(folder / PUBLIC / name, pdfs[name], means) for name in pending}
        amend(folder, pdfs, {ARCHIVE: archive.pack(members | pdfs)})
    return Signed({folder / PUBLIC / name: inspect_signatures(pdf).signatures for name, pdf in pdfs.items()}, packed)


def _disagreements(public: Path, members: Mapping[str, bytes], pdfs: Mapping[str, bytes]) -> Iterator[str]:
    """What was reviewed has to be what gets signed. Card software may have signed a PDF where it lay."""
    for name in PUBLIC_FILES:
        if name in members or (public / name).exists():
            if not (public / name).is_file():
                yield f"{public / name}: is missing. Unpack it from the archive, or build again."
            elif read_file(public / name, MAX_PDF_BYTES) not in (members.get(name), pdfs.get(name)):
                hint = " If you signed it with other software, name it with --pdf." * (name in pdfs)
                yield f"{public / name}: differs from the archive's. {_REBUILD}{hint}"
    digest = archive.digest(members[archive.MANIFEST])
    for name in pdfs:
        if digest not in last_page(pdfs[name]):
            yield f"{public / name}: does not print the digest of this archive's manifest. {_REBUILD}"


def _taken_in(path: Path, pdfs: Mapping[str, bytes]) -> dict[str, bytes]:
    copy = read_file(path, MAX_PDF_BYTES)
    name = next((name for name, pdf in pdfs.items() if copy.startswith(pdf)), None)
    if name is None:
        raise GuidebuilderError(
            f"{path}: is not this build's {listing(pdfs, last='or')} with a signature added. Sign the file as it is "
            f"now in {PUBLIC}, with software that appends its signature and does not save the document anew."
        )
    found = inspect_signatures(copy, len(pdfs[name]))
    refuse([f"{path}: {fault}. Sign {name} again, in one of the boxes on its last page." for fault in found.broken])
    if not found.signatures or copy == pdfs[name]:
        raise GuidebuilderError(f"{path}: adds no signature to {name}.")
    refuse(
        [
            f"{path}: {signature.signer}: {fault}. Sign with another key."
            for signature in found.signatures[len(inspect_signatures(pdfs[name]).signatures) :]
            for fault in unfit_for_signing(
                signature.certificate, signature.stamps[0].time if signature.stamps else datetime.now(UTC)
            )
        ]
    )
    return {name: copy}


def _bears(pdf: bytes, means: SigningKey | Proof) -> bool:
    signers = [signature.certificate for signature in inspect_signatures(pdf).signatures]
    return isinstance(means, SigningKey) and means.certificate in signers


def _signed(path: Path, pdf: bytes, means: SigningKey | Proof) -> bytes:
    if not pdf.startswith(b"%PDF-"):
        raise GuidebuilderError(f"{path}: is not a PDF. Name the folder of a build, or a PDF such as audit.pdf.")
    refuse([f"{path}: {fault}. It is not signed again." for fault in inspect_signatures(pdf).broken])
    if isinstance(means, Proof):
        return stamp_pdf(pdf, means)
    if _bears(pdf, means):
        raise GuidebuilderError(
            f"{path}: is already signed by {means.name}. To add a time stamp, give --timestamp without a key."
        )
    return sign_pdf(pdf, means)
