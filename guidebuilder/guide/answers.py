"""From what is said about a flat to the answers that the tables are read with."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING

from guidebuilder.errors import collecting, listing, quoted, refuse, suggestion
from guidebuilder.guide.questions import YES, Answer, Question
from guidebuilder.guide.rounding import rounded
from guidebuilder.spelling import fold

if TYPE_CHECKING:
    from guidebuilder.guide.format import Guide


def read_answers(guide: "Guide", given: Mapping[str, object]) -> dict[str, Answer]:
    """An answer to each question, inside the tables, or a refusal with all that is wrong."""
    problems: list[str] = []
    names = {fold(name): name for name in guide.questions}
    stated: dict[str, object] = {}
    for key, value in given.items():
        if (name := names.get(fold(key))) is None:
            problems.append(f"The guide has no feature {quoted(key)}. {suggestion(key, guide.questions)}")
        elif name in stated:
            problems.append(f"{name} is given twice. Give it once.")
        elif value is not None and str(value).strip():
            stated[name] = value
    answers: dict[str, Answer] = {}
    for name, question in guide.questions.items():
        if name not in stated:
            problems.append(f"{name} ({question.label}) is missing. Give {question.expected}.")
            continue
        with collecting(problems):
            answers[name] = question.read(name, stated[name])
    problems.extend(_outside_tables(guide, answers))
    for group in guide.exclusive:
        if len(both := [name for name in group if answers.get(name) == YES]) > 1:
            problems.append(f"{listing(both)} exclude each other. Answer yes to one of them at most.")
    refuse(problems)
    return answers


def as_looked_up(question: Question, answer: Answer) -> Answer:
    if question.decimals is None or isinstance(answer, str) or abs(answer) > 10**12:
        return answer
    return rounded(answer, question.decimals, question.rounding)


def scores(guide: "Guide", answers: Mapping[str, Answer]) -> dict[str, Decimal]:
    return {
        name: Decimal(sum(points for flag, points in tally.points.items() if answers[flag] == YES))
        for name, tally in guide.tallies.items()
    }


def short_year(guide: "Guide", name: str, answer: Answer) -> bool:
    """A slip such as 72, which says nothing on whether the guide covers the flat."""
    if guide.questions[name].kind != "year" or isinstance(answer, str) or name not in guide.limits:
        return False
    return answer < 1000 <= guide.limits[name].starts[0]


def _outside_tables(guide: "Guide", answers: Mapping[str, Answer]) -> Iterator[str]:
    for axis in (axis for axis in guide.axes if axis.feature in answers):
        name, question = axis.feature, guide.questions[axis.feature]
        if axis.index(as_looked_up(question, answers[name])) is None:
            limits = guide.limits[name]
            first, last = limits.starts[0], limits.end
            covered = f"{'over ' * (first in limits.strict)}{first:f} to {'under ' * (last in limits.strict)}{last:f}"
            yield (
                f"{name} ({question.label}): {answers[name]} is outside the tables, which cover "
                f"{covered}{question.unit and ' ' + question.unit}. The guide does not apply to this flat."
            )
