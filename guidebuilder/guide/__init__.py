"""The printed guide, and the one function that prices a flat from it."""

from guidebuilder.guide.format import Guide
from guidebuilder.guide.pricing import Assessment, Step
from guidebuilder.guide.questions import Question, Tally
from guidebuilder.guide.rounding import Rounding
from guidebuilder.guide.tables import Axis, Choices, Classes, Span, Table

__all__ = [
    "Assessment",
    "Axis",
    "Choices",
    "Classes",
    "Guide",
    "Question",
    "Rounding",
    "Span",
    "Step",
    "Table",
    "Tally",
]
