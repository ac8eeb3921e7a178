"""Do the archived inputs give the archived results?"""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext

from guidebuilder.audit.differences import in_guide, in_records, in_rows, in_text
from guidebuilder.audit.edges import following_folds, following_guide
from guidebuilder.audit.verdict import Check
from guidebuilder.audit.versions import allowing_for_versions
from guidebuilder.errors import GuidebuilderError, collecting
from guidebuilder.evidence.results import Results
from guidebuilder.guide import Guide
from guidebuilder.pipeline.stages import Stages
from guidebuilder.progress import Phase, Progress
from guidebuilder.records import load_json
from guidebuilder.report.notes import README, SCRIPT
from guidebuilder.seal import archive

# Each check, the parts of results.json that it recomputes, and what holds if it passes.
_CHECKS = {
    "sample": (("synthetic", "sample"), "the same flats, exclusions and weights"),
    "model": (("model", "selection", "diagnostics", "sensitivity"), "the same effects, errors and tests"),
    "guide": (("tables", "bias", "validation", "forms", "checklist"), "the same tables and spans, to the cent"),
    "challengers": (("second_opinions", "benchmark"), "the same figures from the other models and libraries"),
}
NAMES = tuple(_CHECKS)

_NOTES = {"sample": README, "model": SCRIPT}
_FROM_FOLDS = ("validation", "forms")


def check_recomputation(
    members: Mapping[str, bytes], progress: Progress, jobs: int | None, quick: bool = False
) -> Iterator[Check]:
    """With `quick` the challengers are not run, and there is no check of that name."""
    names = [name for name in NAMES if not (quick and name == "challengers")]
    try:
        recomputation = _Recomputation(members, progress, jobs)
    except GuidebuilderError as error:
        yield Check.of(names[0], error.problems, "")
        yield from (Check.skipped(name, "the archived files allow no recomputation") for name in names[1:])
        return
    own = NAMES[:-1]
    with nullcontext() if quick else recomputation.workers_starting():
        for done, name in enumerate(own):
            progress(Phase.EVIDENCE, done, len(own))
            yield recomputation.check(name)
    yield from map(recomputation.check, names[len(own) :])


class _Recomputation:
    def __init__(self, members: Mapping[str, bytes], progress: Progress, jobs: int | None) -> None:
        self._members, self._progress = members, progress
        self._stages = Stages.from_frozen(members, jobs)
        self.workers_starting = self._stages.workers_starting
        self._results = Results.from_data(load_json(self._member(archive.RESULTS), archive.RESULTS), archive.RESULTS)
        recomputed = self._stages.guide
        self._edges: list[str] = []
        self._in_guide: list[str] = []
        with collecting(self._in_guide):
            published = Guide.from_json(self._member(archive.GUIDE), archive.GUIDE)
            if published != recomputed:
                self._stages, self._edges = following_guide(self._stages, published)
            self._in_guide += in_guide(published, self._stages.guide)

    def check(self, name: str) -> Check:
        holds = _CHECKS[name][1]
        try:
            check = Check.of(name, self._findings(name), holds)
        except GuidebuilderError as error:
            check = Check.of(name, error.problems, holds)
        if name == "guide":
            return check.model_copy(update={"remarks": tuple(self._edges)})
        return allowing_for_versions(check, self._members) if name == "challengers" else check

    def _findings(self, check: str) -> Iterator[str]:
        if check == "guide":
            yield from self._in_guide
        if note := _NOTES.get(check):
            yield from in_text(note, self._member(note), self._stages.notes()[note])
        for part in _CHECKS[check][0]:
            found = self._in_part(part)
            if found and part in _FROM_FOLDS and not self._in_guide:
                self._stages, edges = following_folds(self._stages, self._results)
                self._edges += edges
                found = self._in_part(part) if edges else found
            yield from found
        if check == "sample":
            for name, rows in self._stages.row_files().items():
                yield from in_rows(name, self._member(name), rows)

    def _in_part(self, part: str) -> list[str]:
        return list(in_records(getattr(self._results, part), self._stages.part(part, self._progress), part))

    def _member(self, name: str) -> bytes:
        return self._members.get(name, b"")
