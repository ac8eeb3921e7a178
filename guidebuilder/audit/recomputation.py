"""Do the archived inputs give the archived results?"""

from collections.abc import Iterator, Mapping
from itertools import chain

from pydantic_core import to_jsonable_python

from guidebuilder.audit.differences import in_data, in_guide, in_rows
from guidebuilder.audit.verdict import Check
from guidebuilder.errors import GuidebuilderError
from guidebuilder.evidence.results import Results
from guidebuilder.guide import Guide
from guidebuilder.pipeline.stages import Stages
from guidebuilder.progress import Progress
from guidebuilder.records import load_json
from guidebuilder.seal import archive

# Each check, the parts of results.json that it recomputes, and what holds if it passes.
_CHECKS = {
    "sample": (("synthetic", "sample"), "the same flats, exclusions and weights"),
    "model": (("model", "selection", "diagnostics", "sensitivity"), "the same effects, errors and tests"),
    "guide": (("tables", "bias", "validation", "forms", "checklist"), "the same tables and spans, to the cent"),
    "challengers": (("second_opinions", "benchmark"), "the same figures from the other models and libraries"),
}
NAMES = tuple(_CHECKS)


def check_recomputation(
    members: Mapping[str, bytes], progress: Progress, jobs: int | None, quick: bool = False
) -> Iterator[Check]:
    try:
        stages = Stages.from_frozen(members, jobs)
        rows = stages.row_files()
        published = Results.from_data(load_json(members.get(archive.RESULTS, b""), archive.RESULTS), archive.RESULTS)
    except GuidebuilderError as error:
        yield Check.of(NAMES[0], error.problems, "")
        yield from (Check.skipped(name, "the archived files allow no recomputation") for name in NAMES[1:])
        return

    def findings(check: str) -> Iterator[str]:
        if check == "guide":
            yield from in_guide(Guide.from_json(members.get(archive.GUIDE, b""), archive.GUIDE), stages.guide)
        for part in _CHECKS[check][0]:
            archived, recomputed = getattr(published, part), stages.part(part, progress)
            yield from in_data(to_jsonable_python(archived), to_jsonable_python(recomputed), part)
        if check == "sample":
            yield from chain.from_iterable(in_rows(name, members.get(name, b""), rows[name]) for name in rows)

    for name, (_, holds) in list(_CHECKS.items())[: -1 if quick else None]:
        try:
            yield Check.of(name, findings(name), holds)
        except GuidebuilderError as error:
            yield Check.of(name, error.problems, holds)
