"""results.json."""

from typing import Literal

from guidebuilder.challengers.scores import Benchmark
from guidebuilder.evidence.checklist import Duty
from guidebuilder.evidence.choices import SelectionSummary
from guidebuilder.evidence.diagnostics import Diagnostics
from guidebuilder.evidence.effects import ModelSummary
from guidebuilder.evidence.groups import Bias
from guidebuilder.evidence.opinions import Opinion
from guidebuilder.evidence.sensitivity import Sensitivity
from guidebuilder.evidence.tables import TableSummary
from guidebuilder.evidence.validation import HeldOut
from guidebuilder.guide.forms import Form
from guidebuilder.records import Record
from guidebuilder.sample.summary import SampleSummary


class Results(Record):
    format: Literal[1]
    synthetic: bool
    sample: SampleSummary
    model: ModelSummary
    selection: SelectionSummary | None
    diagnostics: Diagnostics
    tables: TableSummary
    bias: tuple[Bias, ...]
    validation: HeldOut
    forms: dict[Form, HeldOut | None]
    sensitivity: Sensitivity
    second_opinions: dict[str, Opinion]
    checklist: tuple[Duty, ...]
    benchmark: Benchmark
