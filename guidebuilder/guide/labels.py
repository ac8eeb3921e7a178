"""The words for a class or an answer, the same in the brochure and in an assessment."""

from collections.abc import Mapping
from decimal import Decimal

from guidebuilder.guide.questions import YES, Question
from guidebuilder.guide.tables import Axis, Choices, Table


def plain_number(value: Decimal) -> str:
    return f"{value.normalize():f}".replace(".", ",").replace("-", "−")


def cell_label(questions: Mapping[str, Question], table: Table, positions: tuple[int, ...]) -> str:
    return "; ".join(
        f"{questions[axis.feature].label}: {position_label(questions[axis.feature], axis, position)}"
        for axis, position in zip(table.axes, positions, strict=True)
    )


def position_label(question: Question, axis: Axis, position: int, with_unit: bool = True) -> str:
    if isinstance(axis, Choices):
        return choice_label(question, axis.answers[position])
    first = axis.starts[position]
    if position + 1 == len(axis):
        joint, last = "bis", axis.end
    elif question.kind == "year":
        joint, last = "bis", axis.starts[position + 1] - 1
    else:
        joint, last = "bis unter", axis.starts[position + 1]
    label = plain_number(first) if first == last else f"{plain_number(first)} {joint} {plain_number(last)}"
    return f"{label} {question.unit}".strip() if with_unit else label


def choice_label(question: Question, answer: str) -> str:
    return question.levels[answer] if question.kind == "category" else "ja" if answer == YES else "nein"
