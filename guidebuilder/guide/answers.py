"""From what is said about a flat to the answers that the tables are read with."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING

from guidebuilder.errors import collecting, listing, quoted, refuse, suggestion
from guidebuilder.guide.labels import Labels
from guidebuilder.guide.questions import YES, Answer, Question
from guidebuilder.guide.rounding import rounded
from guidebuilder.guide.tables import Classes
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


def looked_up(guide: "Guide", answers: Mapping[str, Answer]) -> dict[str, Answer]:
    """What the tables are read with: each answer, rounded as its question says, and each tally's score."""
    found = {name: as_looked_up(question, answers[name]) for name, question in guide.questions.items()}
    for name, tally in guide.tallies.items():
        found[name] = Decimal(sum(points for flag, points in tally.points.items() if answers[flag] == YES))
    return found


def slip(question: Question, limits: Classes, answer: Answer) -> str | None:
    """What is wrong with a number that no flat has. It says nothing on whether the guide covers the flat."""
    if isinstance(answer, str) or limits.index(answer) is not None:
        return None
    if question.kind == "year" and answer < 1000 <= limits.starts[0]:
        return "is not a year. Write all four digits."
    # Where the brochure leaves a class open, the limit is one of ours.
    is_open = limits.open_start if answer <= limits.starts[0] else limits.open_end
    return "is not plausible. Correct it." if is_open else None


def _outside_tables(guide: "Guide", answers: Mapping[str, Answer]) -> Iterator[str]:
    for name, limits in guide.limits.items():
        question = guide.questions[name]
        if name not in answers or limits.index(answer := as_looked_up(question, answers[name])) is not None:
            continue
        covered = Labels("en", guide.questions).position(limits, 0)
        outside = f"is outside the tables, whose range is {covered}. The guide does not apply to this flat."
        yield f"{name} ({question.label}): {answers[name]} {slip(question, limits, answer) or outside}"
