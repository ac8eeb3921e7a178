"""The words for a class or an answer, the same in the brochure and in an assessment."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from guidebuilder.guide.questions import Question
from guidebuilder.guide.tables import Axis, Cell, Choices, Table

Language = Literal["de", "en"]

WORDS: dict[Language, dict[str, str]] = {
    "de": {"yes": "ja", "no": "nein", "to": "bis", "to_under": "bis unter", "point": ",", "area": "Wohnfläche"},
    "en": {"yes": "yes", "no": "no", "to": "to", "to_under": "to under", "point": ".", "area": "Floor area"},
}


@dataclass(frozen=True)
class Labels:
    language: Language
    questions: Mapping[str, Question]

    def cell(self, table: Table, cell: Cell) -> str:
        return "; ".join(
            f"{self.questions[axis.feature].label}: {self.position(axis, position)}"
            for axis, position in zip(table.axes, cell, strict=True)
        )

    def position(self, axis: Axis, position: int, with_unit: bool = True) -> str:
        if isinstance(axis, Choices):
            return self.choice(axis.feature, axis.answers[position])
        question, first = self.questions[axis.feature], axis.starts[position]
        if position + 1 == len(axis):
            joint, last = "to", axis.end
        elif question.kind == "year":
            joint, last = "to", axis.starts[position + 1] - 1
        else:
            joint, last = "to_under", axis.starts[position + 1]
        label = self._number(first) + f" {WORDS[self.language][joint]} {self._number(last)}" * (first != last)
        return f"{label} {question.unit}".strip() if with_unit else label

    def choice(self, feature: str, answer: str) -> str:
        question = self.questions[feature]
        return (question.levels if question.kind == "category" else WORDS[self.language])[answer]

    def _number(self, value: Decimal) -> str:
        return f"{value.normalize():f}".replace(".", WORDS[self.language]["point"]).replace("-", "−")
