"""A case's facts as answers to one guide's questions."""

from collections.abc import Iterator, Mapping
from typing import Literal

from guidebuilder.casework.case import Facts
from guidebuilder.errors import collecting, listing, quoted, refuse, suggestion
from guidebuilder.guide import Guide
from guidebuilder.guide.answers import as_looked_up, slip
from guidebuilder.guide.questions import YES
from guidebuilder.guide.rounding import Number
from guidebuilder.records import Record
from guidebuilder.spelling import fold

Party = Literal["landlord", "tenant"]
PARTIES: tuple[Party, Party] = ("landlord", "tenant")
Status = Literal["agreed", "seen", "disputed"]
Answers = dict[str, str | Number]


class Fact(Record):
    """The two answers are the same unless the fact is disputed. For a feature that is not `priced`, they are text."""

    name: str
    label: str
    status: Status
    landlord: str | Number
    tenant: str | Number
    priced: bool
    note: str | None


def read_facts(guide: Guide, facts: Facts) -> tuple[Fact, ...]:
    """In the order of the guide's questions. An answer outside the tables is a finding, and is not refused."""
    problems: list[str] = []
    labels = {name: question.label for name, question in guide.questions.items()} | guide.unpriced
    stated: dict[Status, dict[str, tuple[str, str]]] = {
        "agreed": {key: (said, said) for key, said in facts.agreed.items()},
        "seen": {key: (said, said) for key, said in facts.seen.items()},
        "disputed": {key: (said.landlord, said.tenant) for key, said in facts.disputed.items()},
    }
    notes = {name: facts.notes[key] for name, key in _named(guide, facts.notes, "facts.notes.", problems)}
    found: dict[str, Fact] = {}
    given: set[str] = set()
    for status, claims in stated.items():
        for name, key in _named(guide, claims, f"facts.{status}.", problems):
            if name in given:
                problems.append(f"{name} stands twice under facts. Keep it as agreed, seen or disputed.")
            given.add(name)
            with collecting(problems):
                landlord, tenant = (_read(guide, name, said, f"facts.{status}.") for said in claims[key])
                if status == "disputed" and landlord == tenant:
                    problems.append(f"facts.disputed.{name}: both parties say the same. Move it to facts.agreed.")
                found[name] = Fact(
                    name=name,
                    label=labels[name],
                    status=status,
                    landlord=landlord,
                    tenant=tenant,
                    priced=name in guide.questions,
                    note=notes.get(name),
                )
    for name, question in guide.questions.items():
        if name not in given:
            problems.append(f"{name} ({question.label}) is missing from the facts. Give {question.expected}.")
    problems += [f"facts.notes.{name} is a note on a fact that is not given." for name in notes if name not in given]
    read = tuple(found[name] for name in labels if name in found)
    for party in PARTIES:
        problems += contradictions(guide, version_of(read, party))
    refuse(problems)
    return read


def version_of(facts: tuple[Fact, ...], party: Party) -> Answers:
    return {fact.name: getattr(fact, party) for fact in facts if fact.priced}


def read_changes(guide: Guide, changes: Mapping[str, str], where: str) -> Answers:
    """Answers that take the place of some of the facts. `where` goes before their names in a message."""
    problems: list[str] = []
    answers = {}
    for name, key in _named(guide, changes, where, problems):
        with collecting(problems):
            answers[name] = _read(guide, name, changes[key], where)
    refuse(problems)
    return {name: answer for name, answer in answers.items() if name in guide.questions}


def contradictions(guide: Guide, answers: Answers) -> list[str]:
    ticked = ([name for name in group if answers.get(name) == YES] for group in guide.exclusive)
    return [f"{listing(both)} exclude each other, also within one party's version." for both in ticked if len(both) > 1]


def _named(guide: Guide, given: Mapping[str, object], where: str, problems: list[str]) -> Iterator[tuple[str, str]]:
    """The guide's name for each key, and the key."""
    names = {fold(name): name for name in (*guide.questions, *guide.unpriced)}
    for key in given:
        if fold(key) in names:
            yield names[fold(key)], key
        else:
            problems.append(f"The guide has no feature {quoted(where + key)}. {suggestion(key, guide.questions)}")


def _read(guide: Guide, name: str, said: object, where: str) -> str | Number:
    if name not in guide.questions:
        return str(said)
    question, limits = guide.questions[name], guide.limits.get(name)
    answer = question.read(f"{where}{name}", said)
    if not isinstance(answer, str) and abs(answer) >= 10**12:
        refuse([f"{where}{name}: {quoted(said)} is too large. Correct it."])
    if limits and (wrong := slip(question, limits, as_looked_up(question, answer))):
        refuse([f"{where}{name}: {quoted(said)} {wrong}"])
    return answer
