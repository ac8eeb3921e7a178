"""A whole update: freeze the inputs, compute from them alone, write, sign and archive."""

import re
from collections.abc import Iterator
from pathlib import Path

from guidebuilder.editions.results import UpdateResults
from guidebuilder.errors import GuidebuilderError, listing, quoted
from guidebuilder.guide import Guide
from guidebuilder.office.voice import DIRECTORY, TEXTS
from guidebuilder.pipeline.adjustment import SETTINGS, Adjustment
from guidebuilder.pipeline.sealing import Published, office_lists, seal
from guidebuilder.progress import Progress, silent
from guidebuilder.report.companions import companions
from guidebuilder.report.fonts import require_printable
from guidebuilder.report.notes import ENVIRONMENT, README, environment
from guidebuilder.report.update import UpdatePapers
from guidebuilder.report.wording import wording
from guidebuilder.seal import archive
from guidebuilder.seal.folder import PUBLIC, RESTRICTED, require_free
from guidebuilder.seal.keys import SigningKey
from guidebuilder.survey.freeze import STUDY


class Updated(Published[UpdateResults]):
    """What `update` wrote."""


def update(
    guide: str | Path,
    settings: str | Path,
    out: str | Path,
    key: str | Path | SigningKey | None = None,
    *,
    passphrase: str | None = None,
    survey: str | Path | None = None,
    replace: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Updated:
    """Write the adjusted guide, its documentation and the archive to `out`. Without a key nothing is signed.

    `guide` may also be the archive of its build, from which the office's lasting texts and files are taken over.
    """
    folder = Path(out)
    if Path(guide).resolve().parent in (folder.resolve() / PUBLIC, folder.resolve() / RESTRICTED):
        raise GuidebuilderError(
            f"{folder}: holds the guide that is to be adjusted. Name another folder for its update."
        )
    require_free(folder, replace)
    signing_key = None if key is None else SigningKey.of(key, passphrase)
    original = Adjustment.from_files(guide, settings, survey)
    # Checked as the office wrote it, so that a refusal names the office's own files and rows.
    notices = list(original.stages.sample.values.notices()) if original.stages else []
    members = original.frozen()
    sources = {
        SETTINGS: settings,
        STUDY: "sample.study",
        TEXTS: "publication.texts",
        DIRECTORY: "publication.directory",
    }
    for name, source in sources.items():
        require_printable(members.get(name, b"").decode(), str(source))
    require_printable(original.previous.to_json().decode(), str(guide))

    frozen = Adjustment.from_frozen(members)
    members |= {archive.GUIDE: frozen.guide.content, archive.RESULTS: frozen.results.to_json()}
    members |= companions(frozen.guide, frozen.voice) | frozen.row_files()
    members |= {ENVIRONMENT: environment(), README: readme(frozen.guide)}
    priced = frozen.priced
    lists = office_lists(priced.study, priced.sample, original.stages.survey) if priced and original.stages else {}
    papers = papers_of(frozen, frozen.guide, frozen.results)
    level = seal(folder, members, lists, papers.documents, signing_key, replace=replace, jobs=jobs, progress=progress)
    notices += (*original.predecessor.notices(original.own_voice, papers.places), *_notices(frozen, papers))
    signer = signing_key.name if signing_key else None
    return Updated(folder, frozen.guide, frozen.results, signer, tuple(notices), papers.open_duties(), level)


def papers_of(inputs: Adjustment, guide: Guide, results: UpdateResults) -> UpdatePapers:
    study = inputs.stages.study if inputs.stages else None
    return UpdatePapers(inputs.previous, guide, inputs.settings, inputs.voice, results, study)


def readme(guide: Guide) -> bytes:
    return str(wording(guide.language)["updating"]["readme"]).encode()


def _notices(inputs: Adjustment, papers: UpdatePapers) -> Iterator[str]:
    if unprinted := [place for place in inputs.voice.texts if place not in papers.places]:
        yield f"An update does not print the texts for {listing(unprinted)}. They are in its archive."
    guide = inputs.guide
    words = [text for q in guide.features.values() for text in (q.label, q.definition, *q.levels.values())]
    for text in (*words, *(table.title for table in guide.all_tables), *inputs.voice.texts.values()):
        if found := re.search(r".{0,25}\d\s?(€|EUR|Euro).{0,15}", text):
            yield f"Amounts within a text are not adjusted. Check {quoted(found[0])}."
