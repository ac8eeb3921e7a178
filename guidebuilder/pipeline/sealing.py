"""The last steps of a build and of an update: manifest, PDFs, signatures, archive and folder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from guidebuilder.guide import Guide
from guidebuilder.progress import Phase, Progress
from guidebuilder.report.document import Document, to_pdfs
from guidebuilder.report.listings import exclusions_csv, flagged_csv, pseudonyms_csv
from guidebuilder.sample.select import Sample
from guidebuilder.seal import archive
from guidebuilder.seal.folder import ARCHIVE, PUBLIC_FILES, RESTRICTED, publish
from guidebuilder.seal.inspection import inspect_signatures
from guidebuilder.seal.keys import SigningKey
from guidebuilder.seal.signatures import sign_pdf
from guidebuilder.study import Study
from guidebuilder.survey.table import Survey

Documents = Callable[[Mapping[str, str], bool], Mapping[str, Document]]
Figures = TypeVar("Figures")


@dataclass(frozen=True)
class Published(Generic[Figures]):
    folder: Path
    guide: Guide
    results: Figures
    signer: str | None
    notices: tuple[str, ...]
    open_duties: tuple[str, ...]
    level: str | None

    @property
    def archive(self) -> Path:
        return self.folder / RESTRICTED / ARCHIVE


def office_lists(study: Study, sample: Sample, original: Survey) -> dict[str, bytes]:
    """They name the rows of the office's own files, and so stay out of the archive."""
    return {
        "exclusions.csv": exclusions_csv(study, sample, original),
        "flagged.csv": flagged_csv(study, sample, original),
        "pseudonyms.csv": pseudonyms_csv(study, original),
    }


def seal(
    folder: Path,
    members: Mapping[str, bytes],
    lists: Mapping[str, bytes],
    documents: Documents,
    key: SigningKey | None,
    *,
    replace: bool,
    jobs: int | None,
    progress: Progress,
) -> str | None:
    """`documents` gets the digests and whether the key is a test key. `lists` lie beside the archive.

    Gives the level of the signatures, if there are any.
    """
    progress(Phase.DOCUMENTS, 0, 1)
    sealed = {**members, archive.MANIFEST: archive.manifest(members)}
    written = documents(archive.digests(sealed), bool(key and key.is_test))
    sealed |= {name: sign_pdf(pdf, key) if key else pdf for name, pdf in to_pdfs(written, jobs).items()}
    progress(Phase.DOCUMENTS, 1, 1)
    publish(folder, {name: sealed[name] for name in PUBLIC_FILES}, {ARCHIVE: archive.pack(sealed), **lists}, replace)
    return inspect_signatures(sealed[archive.PDFS[0]]).signatures[0].level if key else None
