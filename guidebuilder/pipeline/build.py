"""A whole build: freeze the inputs, compute from them alone, write, sign and archive."""

from functools import partial
from pathlib import Path

from guidebuilder.challengers.table import chosen_models
from guidebuilder.errors import GuidebuilderError
from guidebuilder.evidence.results import Results
from guidebuilder.office.voice import DIRECTORY, TEXTS
from guidebuilder.pipeline.reuse import REUSED, Reuse
from guidebuilder.pipeline.sealing import Published, office_lists, seal
from guidebuilder.pipeline.stages import Stages
from guidebuilder.progress import Phase, Progress, silent
from guidebuilder.report.companions import companions
from guidebuilder.report.documents import documents, open_duties, raw_names
from guidebuilder.report.fonts import require_printable
from guidebuilder.report.notes import ENVIRONMENT, environment
from guidebuilder.seal import archive
from guidebuilder.seal.folder import RECEIPT, require_free
from guidebuilder.seal.keys import SigningKey
from guidebuilder.study.settings import UNNAMED
from guidebuilder.survey.freeze import STUDY, freeze


class Build(Published[Results]):
    """What `build` wrote."""


def build(
    study: str | Path,
    out: str | Path,
    key: str | Path | SigningKey | None = None,
    *,
    passphrase: str | None = None,
    survey: str | Path | None = None,
    replace: bool = False,
    fresh: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Build:
    """Write the guide, its justification and the archive to the folder `out`. Without a key nothing is signed.

    Where it replaces a build that differs in wording alone, the challengers' figures are kept, unless `fresh`.
    """
    progress(Phase.READING, 0, 1)
    folder = Path(out)
    require_free(folder, replace)
    signing_key = None if key is None else SigningKey.of(key, passphrase)
    original = Stages.from_files(study, survey)
    if original.study.guide.municipality == UNNAMED:
        raise GuidebuilderError(
            f'{study}: guide.municipality is still the draft\'s "{UNNAMED}". Put the name there, and settle '
            "guide.reference_date and each other line marked GUESS."
        )
    # Checked as the office wrote it, so that a refusal names the office's own files and rows.
    notices = (*original.sample.values.notices(), *raw_names(original.study))
    models = chosen_models(original.study)

    publication, own_files = original.voice.frozen()
    complete = original.study.changed(str(study), benchmark={"models": models})
    members = freeze(complete.model_copy(update={"publication": publication}), original.survey) | own_files
    for name, source in ((STUDY, study), (TEXTS, "publication.texts"), (DIRECTORY, "publication.directory")):
        require_printable(members.get(name, b"").decode(), str(source))
    stages = Stages.from_frozen(members, jobs)
    reuse = Reuse(stages)
    earlier = None if fresh else reuse.earlier(folder)
    notices += (REUSED,) if earlier else ()
    results = stages.results(progress, earlier)
    public = {archive.GUIDE: stages.guide.to_json(), archive.RESULTS: results.to_json()}
    public |= companions(stages.guide, stages.voice)
    members |= public | stages.row_files()
    members |= stages.notes() | {ENVIRONMENT: environment()}
    written = partial(documents, stages.study, stages.voice, stages.guide, results)
    lists = office_lists(stages.study, stages.sample, original.survey) | {RECEIPT: reuse.receipt(results.benchmark)}
    level = seal(folder, members, lists, written, signing_key, replace=replace, jobs=jobs, progress=progress)
    duties = open_duties(stages.study, stages.guide, results)
    return Build(folder, stages.guide, results, signing_key.name if signing_key else None, notices, duties, level)
