"""results.json."""

from typing import Literal

from guidebuilder.challengers.scores import Benchmark
from guidebuilder.evidence.effects import ModelSummary
from guidebuilder.evidence.tables import TableSummary
from guidebuilder.records import Record
from guidebuilder.sample.summary import SampleSummary


class Results(Record):
    format: Literal[1]
    synthetic: bool
    sample: SampleSummary
    model: ModelSummary
    tables: TableSummary
    benchmark: Benchmark
