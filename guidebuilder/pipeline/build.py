"""A whole build: freeze the inputs, compute from them alone, write, sign and archive."""

from dataclasses import dataclass
from pathlib import Path

from guidebuilder.challengers.table import chosen_models
from guidebuilder.evidence.results import Results
from guidebuilder.guide import Guide
from guidebuilder.office.voice import DIRECTORY, TEXTS
from guidebuilder.pipeline.stages import Stages
from guidebuilder.progress import Progress, silent
from guidebuilder.report.companions import companions
from guidebuilder.report.document import to_pdfs
from guidebuilder.report.documents import documents, open_duties
from guidebuilder.report.fonts import require_printable
from guidebuilder.report.listings import exclusions_csv, flagged_csv, pseudonyms_csv
from guidebuilder.report.notes import ENVIRONMENT, environment
from guidebuilder.seal import archive
from guidebuilder.seal.folder import publish, require_free
from guidebuilder.seal.inspection import inspect_signatures
from guidebuilder.seal.keys import SigningKey
from guidebuilder.seal.signatures import sign_pdf
from guidebuilder.survey.freeze import STUDY, freeze


@dataclass(frozen=True)
class Build:
    folder: Path
    guide: Guide
    results: Results
    signer: str | None
    notices: tuple[str, ...]
    open_duties: tuple[str, ...]
    level: str | None

    @property
    def archive(self) -> Path:
        return self.folder / "restricted" / "archive.zip"


def build(
    study: str | Path,
    out: str | Path,
    key: str | Path | SigningKey | None = None,
    *,
    passphrase: str | None = None,
    survey: str | Path | None = None,
    replace: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Build:
    """Write the guide, its justification and the archive to the folder `out`. Without a key nothing is signed."""
    folder = Path(out)
    require_free(folder, replace)
    signing_key = None if key is None else SigningKey.of(key, passphrase)
    original = Stages.from_files(study, survey)
    # Checked as the office wrote it, so that a refusal names the office's own files and rows.
    notices = tuple(original.sample.values.notices())
    models = chosen_models(original.study)

    publication, own_files = original.voice.frozen()
    complete = original.study.changed(str(study), benchmark={"models": models})
    members = freeze(complete.model_copy(update={"publication": publication}), original.survey) | own_files
    for name, source in ((STUDY, study), (TEXTS, "publication.texts"), (DIRECTORY, "publication.directory")):
        require_printable(members.get(name, b"").decode(), str(source))
    stages = Stages.from_frozen(members, jobs)
    results = stages.results(progress)
    public = {archive.GUIDE: stages.guide.to_json(), archive.RESULTS: results.to_json()}
    public |= companions(stages.guide, stages.voice)
    members |= public | stages.row_files()
    members |= stages.notes() | {ENVIRONMENT: environment()}
    members[archive.MANIFEST] = archive.manifest(members)

    is_test = bool(signing_key and signing_key.is_test)
    written = documents(stages.study, stages.voice, stages.guide, results, archive.digests(members), is_test)
    progress("Documents", 0, 1)
    for name, pdf in to_pdfs(written, jobs).items():
        public[name] = sign_pdf(pdf, signing_key) if signing_key else pdf
    progress("Documents", 1, 1)
    restricted = {
        "archive.zip": archive.pack(members | public),
        "exclusions.csv": exclusions_csv(stages.study, stages.sample, original.survey),
        "flagged.csv": flagged_csv(stages.study, stages.sample, original.survey),
        "pseudonyms.csv": pseudonyms_csv(stages.study, original.survey),
    }
    publish(folder, public, restricted, replace)
    duties = open_duties(stages.study, stages.guide, results)
    level = inspect_signatures(public[archive.PDFS[0]]).signatures[0].level if signing_key else None
    return Build(folder, stages.guide, results, signing_key.name if signing_key else None, notices, duties, level)
