"""A typed-in guide's questions and tallies, with the range of each number."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from guidebuilder.errors import GuidebuilderError, collecting, quoted, refuse, suggestion
from guidebuilder.guide.labels import Labels
from guidebuilder.guide.questions import Question, Tally
from guidebuilder.guide.typed.conditions import Cut, Feature, Interval, read_interval
from guidebuilder.guide.typed.settings import TypedGuide, TypedQuestion
from guidebuilder.spelling import code, fold

# Our own limits for a class that the brochure leaves open, so that a slip such as the year 197 is still refused.
WIDEST = {"area": (5, 1000), "year": (1000, 2100), "count": (0, 1000), "number": (0, 1_000_000)}


class Features:
    def __init__(self, typed: TypedGuide) -> None:
        self.questions = {name: _question(question) for name, question in typed.questions.items()}
        self.tallies = {
            name: Tally(
                label=tally.label,
                definition=tally.definition,
                points=dict.fromkeys(tally.plus, 1) | dict.fromkeys(tally.minus, -1) | tally.points,
            )
            for name, tally in typed.tallies.items()
        }
        problems = list(self._problems(typed))
        self._all = {
            name: _feature(name, tally.question, Interval(), tally.extremes) for name, tally in self.tallies.items()
        }
        for name, given in typed.questions.items():
            with collecting(problems):
                stated = read_interval(name, self.questions[name], given.range) if given.range else Interval()
                self._all[name] = _feature(name, self.questions[name], stated, WIDEST[given.kind or "count"])
        refuse(problems)
        self.area = next(name for name, given in typed.questions.items() if given.kind == "area")
        self.labels = Labels(typed.language, {name: feature.question for name, feature in self._all.items()})
        shared = Counter(fold(feature.question.label) for feature in self._all.values())
        self._named = {label: f for f in self._all.values() if shared[label := fold(f.question.label)] == 1}
        self._named |= {fold(name): feature for name, feature in self._all.items()}

    def find(self, name: str) -> Feature | None:
        """By its name, or by a label that no other has."""
        return self._named.get(fold(name))

    def __getitem__(self, name: str) -> Feature:
        if not (feature := self.find(name)):
            raise GuidebuilderError(f"{quoted(name)} is not among the questions. {suggestion(name, self._all)}")
        return feature

    def _problems(self, typed: TypedGuide) -> Iterator[str]:
        if sum(question.kind == "area" for question in typed.questions.values()) != 1:
            yield 'exactly one question needs kind = "area": the one for the floor area.'
        for name, count in Counter(map(fold, [*self.questions, *self.tallies])).items():
            if count > 1 or "=" in name:
                yield f"the name {quoted(name)} stands twice among the questions and tallies, or holds a =. Change it."
        for name, question in self.questions.items():
            words = [word for level in question.levels.items() for word in set(map(code, level))]
            if len(set(words)) < len(words):
                yield f"questions.{name} has two answers that are spelt alike."
        flags = [name for name, question in self.questions.items() if question.kind == "flag"]
        lists = {f"tallies.{name}": list(tally.points) for name, tally in self.tallies.items()}
        lists["exclusive"] = [name for group in typed.exclusive for name in group]
        for place, names in lists.items():
            for name in (name for name in names if name not in flags):
                yield f"{place} names {quoted(name)}, which is not a yes-or-no question. {suggestion(name, flags)}"


def _question(given: TypedQuestion) -> Question:
    return Question(
        kind="number" if given.kind == "area" else given.kind or ("category" if given.answers else "flag"),
        unit="m²" if given.kind == "area" else given.unit,
        levels=given.answers,
        **given.model_dump(include={"label", "definition", "decimals", "rounding"}),
    )


def _feature(name: str, question: Question, stated: Interval, widest: tuple[int, int]) -> Feature:
    least, most = map(Decimal, widest)
    feature = Feature(
        name, question, stated, (Cut(least), Cut(most + question.step) if question.step else Cut(most, True))
    )
    if feature.bounds[0] >= feature.bounds[1]:
        raise GuidebuilderError(f"questions.{name}.range needs both of its ends.")
    return feature
