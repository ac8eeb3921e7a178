"""Re-checks an archive, offline."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.hashes import SHA256

from guidebuilder.audit.documents import Expected, check_binding, check_documents
from guidebuilder.audit.recomputation import NAMES, check_recomputation
from guidebuilder.audit.signatures import check_signatures
from guidebuilder.audit.update import check_update, expected_of_update, is_update
from guidebuilder.audit.verdict import Check, Subject, Verdict
from guidebuilder.errors import GuidebuilderError, quoted
from guidebuilder.evidence.results import Results
from guidebuilder.files import read_file
from guidebuilder.guide import Guide
from guidebuilder.office.voice import DIRECTORY, LOGO, TEXTS, Voice
from guidebuilder.pipeline.adjustment import PREVIOUS, SETTINGS
from guidebuilder.progress import Phase, Progress, silent
from guidebuilder.records import load_json
from guidebuilder.report.companions import companions
from guidebuilder.report.documents import documents
from guidebuilder.report.notes import ENVIRONMENT, README, SCRIPT
from guidebuilder.seal.archive import (
    GUIDE,
    MANIFEST,
    PDFS,
    RESULTS,
    DamagedArchiveError,
    digest,
    digests,
    manifest_findings,
    member,
    unpack,
)
from guidebuilder.seal.certificates import signer_name
from guidebuilder.seal.folder import PUBLIC_FILES
from guidebuilder.seal.inspection import MAX_PDF_BYTES
from guidebuilder.seal.keys import load_certificates
from guidebuilder.study import Study
from guidebuilder.survey.freeze import STUDY, SURVEY

_MEMBERS = {MANIFEST, *PUBLIC_FILES, STUDY, SURVEY, "sample.csv", "exclusions.csv", TEXTS, LOGO, DIRECTORY}
_MEMBERS |= {README, SCRIPT, ENVIRONMENT, SETTINGS, PREVIOUS}

Paths = str | Path | Iterable[str | Path]


def verify(
    archive: str | Path,
    trust: Paths = (),
    pdf: Paths = (),
    *,
    copy: Paths = (),
    trust_time: Paths = (),
    crl: Paths = (),
    previous: str | Path | None = None,
    quick: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Verdict:
    """`trust` names certificates that the auditor vouches for, and `pdf` copies to check beside the archived ones.

    `copy` names other published files, `trust_time` certificates that vouch for time stamps alone, and `crl`
    revocation lists. `quick` leaves out the challengers, charts and logo, and the verdict says so.
    `previous` is the archive of the guide that an update adjusts, which is then checked too.
    """
    progress(Phase.SIGNATURES, 0, 1)
    trust, trust_time, crl = _paths(trust), _paths(trust_time), _paths(crl)
    trusted, clocks = ([one for path in paths for one in load_certificates(path)] for paths in (trust, trust_time))
    copies, others = (
        {f"{path} (your copy)": read_file(path, MAX_PDF_BYTES) for path in _paths(given)} for given in (pdf, copy)
    )
    subject = Subject(
        file=Path(archive).name, trusted={one.fingerprint(SHA256()).hex(): signer_name(one) for one in trusted}
    )
    try:
        members = unpack(Path(archive))
    except DamagedArchiveError as error:
        names = ("signature", "signer", "binding", *NAMES, "documents")
        skipped = (Check.skipped(name, "the archive is damaged") for name in names)
        return Verdict.of([Check.of("files", error.problems, ""), *skipped], subject)
    pdfs = {name: members[name] for name in PDFS if name in members} | copies
    if previous and not is_update(members):
        raise GuidebuilderError(f"{archive}: is not the archive of an update, so it has no previous one.")
    if is_update(members):
        options: dict[str, Any] = {
            "trust_time": trust_time,
            "crl": crl,
            "quick": quick,
            "jobs": jobs,
            "progress": progress,
        }
        recomputation = check_update(members, verify(previous, trust, **options) if previous else None)
    else:
        recomputation = check_recomputation(members, progress, jobs, quick)
    expected = expected_of_update if is_update(members) else expected_of_build
    checks = [
        Check.of(
            "files",
            [*manifest_findings(members), *_foreign(members)],
            "every member has the digest that the manifest lists",
        ),
        *check_signatures(pdfs, trusted, crl, clocks),
        check_binding(pdfs, members),
        *recomputation,
    ]
    progress(Phase.COMPARING, 0, 1)
    checks.append(check_documents(pdfs, members, partial(expected, members), others, quick))
    subject = subject.model_copy(
        update={"digests": digests(members) | {name: digest(members[name]) for name in PDFS if name in members}}
    )
    with suppress(GuidebuilderError):  # the checks have reported it
        guide = Guide.from_json(member(members, GUIDE), GUIDE)
        subject = subject.model_copy(update={key: getattr(guide, key) for key in Subject.OF_GUIDE})
    return Verdict.of(checks, subject, quick, copies | others)


def _foreign(members: Mapping[str, bytes]) -> list[str]:
    """Listed in the manifest or not: a .Rprofile, say, would run when the auditor starts R."""
    names = (name for name in members if name not in _MEMBERS and not re.fullmatch(r"lookup-\d+\.csv", name))
    return [f"{quoted(name)} is no file that a build writes" for name in names]


def expected_of_build(members: Mapping[str, bytes]) -> Expected:
    study, guide = Study.from_toml(member(members, STUDY), STUDY), Guide.from_json(member(members, GUIDE), GUIDE)
    results = Results.from_data(load_json(member(members, RESULTS), RESULTS), RESULTS)
    voice = Voice.read(study.publication, partial(member, members), frozen=True)
    return Expected(partial(documents, study, voice, guide, results, digests(members)), companions(guide, voice))


def _paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | Path) else [Path(path) for path in given]
