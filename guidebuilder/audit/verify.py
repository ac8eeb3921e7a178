"""Re-checks an archive, offline."""

from collections.abc import Iterable
from pathlib import Path

from guidebuilder.audit.documents import check_binding
from guidebuilder.audit.recomputation import NAMES, check_recomputation
from guidebuilder.audit.signatures import check_signatures
from guidebuilder.audit.verdict import Check, Verdict
from guidebuilder.errors import read_file
from guidebuilder.progress import Progress, silent
from guidebuilder.seal.archive import PDFS, RESULTS, DamagedArchiveError, manifest_findings, unpack
from guidebuilder.seal.keys import load_certificates

_MAX_PDF_BYTES = 200_000_000

Paths = str | Path | Iterable[str | Path]


def verify(
    archive: str | Path, trust: Paths = (), pdf: Paths = (), *, jobs: int | None = None, progress: Progress = silent
) -> Verdict:
    """`trust` names certificates that the auditor vouches for, and `pdf` copies to check beside the archived ones."""
    trusted = [certificate for path in _paths(trust) for certificate in load_certificates(path)]
    copies = {f"{path} (your copy)": read_file(path, _MAX_PDF_BYTES) for path in _paths(pdf)}
    try:
        members = unpack(Path(archive))
    except DamagedArchiveError as error:
        others = (Check.skipped(name, "the archive is damaged") for name in ("signature", "signer", "binding", *NAMES))
        return Verdict.of([Check.of("files", error.problems, ""), *others])
    pdfs = {name: members[name] for name in PDFS if name in members} | copies
    checks = [
        Check.of("files", manifest_findings(members), "every member has the digest that the manifest lists"),
        *check_signatures(pdfs, trusted),
        check_binding(pdfs, members),
        *check_recomputation(members, progress, jobs),
    ]
    return Verdict.of(checks, synthetic=b'"synthetic": true' in members.get(RESULTS, b""))


def _paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | Path) else [Path(path) for path in given]
