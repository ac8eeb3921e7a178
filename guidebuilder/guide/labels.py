"""The words for a class or an answer, the same in the brochure and in an assessment."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from guidebuilder.guide.questions import Question
from guidebuilder.guide.tables import Axis, Cell, Choices, Table

Language = Literal["de", "en"]

_GERMAN_AND_ENGLISH = {
    "yes": ("ja", "yes"),
    "no": ("nein", "no"),
    "point": (",", "."),
    "area": ("Wohnfläche", "Floor area"),
    "any": ("alle", "any"),
    "to": ("bis", "to"),
    "to_under": ("bis unter", "to under"),
    "up_to": ("bis", "up to"),
    "under": ("unter", "under"),
    "from": ("ab", "from"),
    "over": ("über", "over"),
    "table": ("Tabelle", "Table"),
    "base": ("Basismietentabelle", "Base-rent table"),
    "surcharge": ("Tabelle der Zu- und Abschläge", "Surcharge table"),
    "span": ("Spannentabelle", "Span table"),
    "percent": ("Summe der Prozentwerte", "Sum of the percentages"),
    "factor": ("Produkt der Faktoren", "Product of the factors"),
    "all_flats": ("Alle Wohnungen", "All flats"),
    "placement": ("Einordnung in der Spanne", "Placement within the span"),
}
WORDS: dict[Language, dict[str, str]] = {
    "de": {key: german for key, (german, _) in _GERMAN_AND_ENGLISH.items()},
    "en": {key: english for key, (_, english) in _GERMAN_AND_ENGLISH.items()},
}


@dataclass(frozen=True)
class Labels:
    language: Language
    questions: Mapping[str, Question]

    def cell(self, table: Table, cell: Cell, scores: Mapping[str, Decimal] | None = None) -> str:
        """`scores` are a flat's tallies, which are shown in place of their class."""
        known = {name: self._number(score) for name, score in (scores or {}).items()}
        return table.name(cell) or "; ".join(
            f"{self.questions[axis.feature].label}: {known.get(axis.feature) or self.position(axis, position)}"
            for axis, position in zip(table.axes, cell, strict=True)
        )

    def position(self, axis: Axis, position: int, with_unit: bool = True) -> str:
        if isinstance(axis, Choices):
            return self.choice(axis.feature, axis.answers[position])
        question, words, first = self.questions[axis.feature], WORDS[self.language], axis.starts[position]
        if is_last := position + 1 == len(axis):
            last, under = axis.end, axis.end in axis.strict
        else:
            last = axis.starts[position + 1] - (question.step or 0)
            under = not question.step and last not in axis.strict
        over, no_start, no_end = first in axis.strict, axis.open_start and not position, axis.open_end and is_last
        if no_start and no_end:
            return words["any"]
        if no_start:
            label = f"{words['under' if under else 'up_to']} {self._number(last)}"
        elif no_end:
            label = f"{words['over' if over else 'from']} {self._number(first)}"
        else:
            label = f"{words['over']} " * over + self._number(first)
            label += f" {words['to_under' if under else 'to']} {self._number(last)}" * (first != last)
        return f"{label} {question.unit}".strip() if with_unit else label

    def choice(self, feature: str, answer: str) -> str:
        question = self.questions[feature]
        return (question.levels if question.kind == "category" else WORDS[self.language])[answer]

    def _number(self, value: Decimal) -> str:
        return f"{value.normalize():f}".replace(".", WORDS[self.language]["point"]).replace("-", "−")
