"""Do the archived inputs give the archived results?"""

import json
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any

from guidebuilder.audit.differences import in_data, in_guide, in_rows
from guidebuilder.audit.verdict import Check
from guidebuilder.challengers.benchmark import Progress, run_benchmark
from guidebuilder.errors import GuidebuilderError
from guidebuilder.evidence.results import Results
from guidebuilder.guide import Guide
from guidebuilder.pipeline.stages import Stages
from guidebuilder.records import Record, load_json
from guidebuilder.seal import archive

NAMES = ("sample", "model", "guide", "challengers")


def check_recomputation(members: Mapping[str, bytes], progress: Progress) -> Iterator[Check]:
    try:
        stages = Stages.from_frozen(members)
        rows = stages.row_files()
        published = Results.from_data(load_json(members.get(archive.RESULTS, b""), archive.RESULTS), archive.RESULTS)
    except GuidebuilderError as error:
        yield Check.of(NAMES[0], error.problems, "")
        yield from (Check.skipped(name, "the archived files allow no recomputation") for name in NAMES[1:])
        return

    def in_results(part: str, recomputed: Record) -> Iterator[str]:
        return in_data(_data(getattr(published, part)), _data(recomputed), part)

    def sample() -> Iterator[str]:
        yield from in_data(published.synthetic, stages.study.guide.synthetic, "synthetic")
        yield from in_results("sample", stages.sample_summary)
        yield from chain.from_iterable(in_rows(name, members.get(name, b""), rows[name]) for name in rows)

    def guide() -> Iterator[str]:
        yield from in_guide(Guide.from_json(members.get(archive.GUIDE, b""), archive.GUIDE), stages.guide)
        yield from in_results("tables", stages.table_summary)

    def challengers() -> Iterator[str]:
        return in_results("benchmark", run_benchmark(stages.study, stages.sample.flats, progress))

    summary = stages.sample_summary
    yield _check("sample", sample, f"the same {summary.n_used:,} flats from {summary.n_read:,} rows")
    yield _check("model", lambda: in_results("model", stages.model_summary), "the same effects, errors and tests")
    yield _check("guide", guide, "the same tables and span, to the cent")
    yield _check("challengers", challengers, f"the same risks for {len(published.benchmark.models)} models")


def _check(name: str, findings: Callable[[], Iterator[str]], holds: str) -> Check:
    try:
        return Check.of(name, findings(), holds)
    except GuidebuilderError as error:
        return Check.of(name, error.problems, holds)


def _data(record: Record) -> Any:
    return json.loads(record.to_json())
