"""Spares a rebuild the challengers when only wording has changed. `verify` knows nothing of this.

There is no cache. The figures come from the results.json that the rebuild replaces, and a receipt in its restricted
folder ties them to all that they were computed from. Whatever does not match, the challengers run.
"""

import hashlib
import json
import platform
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, fields
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from guidebuilder.challengers.scores import Benchmark
from guidebuilder.errors import GuidebuilderError
from guidebuilder.files import read_file
from guidebuilder.pipeline.stages import Stages
from guidebuilder.records import Record, load_json
from guidebuilder.seal.archive import RESULTS
from guidebuilder.seal.folder import PUBLIC, RECEIPT, RESTRICTED
from guidebuilder.tabulate.groups import groups

REUSED = "The challengers' figures are those of the replaced build, whose data and model were the same (see --fresh)."

_MAX_BYTES = 50_000_000

# Only what is listed counts as wording, so a setting that is added later runs the challengers again.
_WORDING: dict[str, Any] = {
    "guide": {"municipality", "title", "language"},
    "publication": True,
    "labels": True,
    "exclude": {"__all__": {"reason", "provision"}},
    "decisions": {"__all__": {"reason"}},
    "outliers": {"reason"},
    "features": {"__all__": {"label", "definition", "unit", "levels"}},
}


class _Labels(Record):
    """The only words in a benchmark that come from the study: the names of groups and of the base table's cells."""

    groups: tuple[str, ...]
    cells: tuple[str, ...]


class _Receipt(Record):
    digest: str
    labels: _Labels


class Reuse:
    def __init__(self, stages: Stages) -> None:
        self._stages = stages

    def receipt(self, benchmark: Benchmark) -> bytes:
        return _Receipt(digest=self._digest(benchmark, self._labels), labels=self._labels).to_json()

    def earlier(self, folder: Path) -> Benchmark | None:
        """That of the build in the folder, in today's words. A failure may have been chance, so it is tried again."""
        with suppress(GuidebuilderError, LookupError, TypeError):
            receipt = _Receipt.from_data(_load(folder / RESTRICTED / RECEIPT), RECEIPT)
            benchmark = Benchmark.from_data(_load(folder / PUBLIC / RESULTS)["benchmark"], RESULTS)
            if receipt.digest == self._digest(benchmark, receipt.labels) and not benchmark.failed:
                return _relabelled(benchmark, receipt.labels, self._labels)
        return None

    @cached_property
    def _labels(self) -> _Labels:
        guide = self._stages.guide
        return _Labels(
            groups=tuple(group.name for group in groups(self._stages.estimation)),
            cells=tuple(guide.labels.cell(guide.base, cell) for cell in guide.base.cells()),
        )

    def _digest(self, benchmark: Benchmark, labels: _Labels) -> str:
        return hashlib.sha256(self._inputs + benchmark.to_json() + labels.to_json()).hexdigest()

    @cached_property
    def _inputs(self) -> bytes:
        """The flats themselves count, since a level's label can steer how the survey is read."""
        study, flats = self._stages.study, self._stages.sample.flats
        arrays = [getattr(flats, field.name) for field in fields(flats) if field.name != "features"]
        described = (
            study.model_dump(mode="json", exclude=_WORDING),
            [bool(feature.unit) for feature in study.features.values()],  # a number with a unit is no year
            [astuple(feature) for feature in flats.features],
            [
                None if array is None else hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
                for array in (*arrays, self._stages.limits)
            ],
            [_repeats(self._labels.groups), _repeats(self._labels.cells)],
            list(_software()),
        )
        return json.dumps(described).encode()


def _load(path: Path) -> Any:
    return load_json(read_file(path, _MAX_BYTES), str(path))


def _software() -> Iterator[object]:
    """The last digits can depend on the processor. And figures from another computer are not ours to sign unseen."""
    yield sys.version, platform.node(), platform.platform(), np.show_config("dicts")["SIMD Extensions"]
    yield sorted({f"{library.name}=={library.version}" for library in metadata.distributions()})
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    yield hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _repeats(labels: Sequence[str]) -> list[int]:
    """Which labels are alike. Where that stays the same, each old label has just one new one."""
    first: dict[str, int] = {}
    return [first.setdefault(label, position) for position, label in enumerate(labels)]


def _relabelled(benchmark: Benchmark, old: _Labels, new: _Labels) -> Benchmark:
    group = {"": ""} | dict(zip(old.groups, new.groups, strict=True))
    cell = dict(zip(old.cells, new.cells, strict=True))
    data = benchmark.model_dump()
    for forgery in (forgery for score in data["models"].values() for forgery in score["forgeries"]):
        forgery["worst_group"] = group[forgery["worst_group"]]
    for lever in (lever for lever in data["levers"] if lever["goal"] == "cell"):
        lever["target"] = cell[lever["target"]]
    return Benchmark.model_validate(data)
