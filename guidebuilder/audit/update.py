"""Does an update's archive follow from its inputs, and from the guide that it names?"""

from collections.abc import Iterator, Mapping
from functools import partial

from guidebuilder.audit.differences import in_data, in_guide, in_rows
from guidebuilder.audit.documents import Expected
from guidebuilder.audit.verdict import Check, Verdict
from guidebuilder.editions.results import UpdateResults
from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide import Guide
from guidebuilder.pipeline.adjustment import PREVIOUS, SETTINGS, Adjustment
from guidebuilder.pipeline.update import papers_of, readme
from guidebuilder.records import load_json
from guidebuilder.report.companions import companions
from guidebuilder.report.notes import README
from guidebuilder.seal.archive import GUIDE, RESULTS, digest, digests, member


def is_update(members: Mapping[str, bytes]) -> bool:
    return SETTINGS in members or PREVIOUS in members


def check_update(members: Mapping[str, bytes], earlier: Verdict | None) -> Iterator[Check]:
    """`earlier` is the verdict on the previous guide's archive, if the auditor has that."""
    yield _check_recomputation(members)
    previous = digest(members.get(PREVIOUS, b""))
    check = Check.of("previous", _link_findings(members, earlier), f"it adjusts the guide.json with digest {previous}")
    if earlier is None:
        advice = (
            "that guide itself is not checked: compare this digest with its PDF's, or name its archive with --previous"
        )
        yield check.model_copy(update={"remarks": (advice,)})
        return
    yield check
    yield _as_one_check(earlier)


def _as_one_check(earlier: Verdict) -> Check:
    unmet = [check for check in earlier.checks if check.status != "passed"]
    findings = (f"{check.name}: {finding}" for check in unmet for finding in check.findings)
    whole = Check.of("origin", findings, f"the previous guide's archive passes its {len(earlier.checks)} checks")
    only_open = unmet and all(check.status != "failed" for check in unmet)
    return whole.model_copy(update={"status": unmet[0].status}) if only_open else whole


def expected_of_update(members: Mapping[str, bytes]) -> Expected:
    inputs, guide = Adjustment.from_frozen(members), _guide(members)
    documents = partial(papers_of(inputs, guide, _results(members)).documents, digests(members))
    return Expected(documents, companions(guide, inputs.voice) | {README: readme(guide)})


def _check_recomputation(members: Mapping[str, bytes]) -> Check:
    try:
        inputs = Adjustment.from_frozen(members)
        holds, remarks = "the same sample, factor and tables, to the cent", []
        if index := inputs.settings.index:
            holds = "the same tables, to the cent"
            values = (f"{point.value} for {point.month:%Y-%m}" for point in (index.old, index.new))
            remarks = [f"compare with the official index ({index.new.base} = 100): {' and '.join(values)}"]
        return Check.of("update", _differences(members, inputs), holds).model_copy(update={"remarks": tuple(remarks)})
    except GuidebuilderError as error:
        return Check.of("update", error.problems, "")


def _differences(members: Mapping[str, bytes], inputs: Adjustment) -> Iterator[str]:
    if (published := _guide(members)) != inputs.guide:
        # No tolerance applies to a guide's decimals, so a difference too small to be named still counts.
        yield from list(in_guide(published, inputs.guide)) or [f"{GUIDE} is not the recomputed guide"]
    yield from in_data(_results(members).model_dump(mode="json"), inputs.results.model_dump(mode="json"), "results")
    for name, rows in inputs.row_files().items():
        yield from in_rows(name, members.get(name, b""), rows)


def _link_findings(members: Mapping[str, bytes], earlier: Verdict | None) -> Iterator[str]:
    try:
        archived, record = digest(member(members, PREVIOUS)), _guide(members).update
    except GuidebuilderError as error:
        yield from error.problems
        return
    if record is None or record.previous != archived:
        yield f"{PREVIOUS} is not the guide that {GUIDE} names as its predecessor"
    if earlier is not None and earlier.subject.digests.get(GUIDE) != archived:
        yield f"{PREVIOUS} is not the {GUIDE} of the archive named with --previous"


def _guide(members: Mapping[str, bytes]) -> Guide:
    return Guide.from_json(member(members, GUIDE), GUIDE)


def _results(members: Mapping[str, bytes]) -> UpdateResults:
    return UpdateResults.from_data(load_json(member(members, RESULTS), RESULTS), RESULTS)
