"""The questions and axes that a study's features get, and tables filled from arrays."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.guide import Axis, Choices, Guide, Question, Span, Table
from guidebuilder.guide.forms import DECIMALS, Form, Unit
from guidebuilder.model.flats import Flats
from guidebuilder.sample.plan import holds_years
from guidebuilder.study import Study
from guidebuilder.tabulate.classes import Scale, equal_classes, positions, stated_class_problems, stated_classes
from guidebuilder.tabulate.rounding import Role, Rounding

_LONGEST_COUNT = 50  # whole answers over a wider range are taken for rounded measurements


class Layout:
    def __init__(self, study: Study, flats: Flats, rounding: Rounding) -> None:
        self.study, self.flats, self.rounding = study, flats, rounding

    @cached_property
    def questions(self) -> dict[str, Question]:
        study = self.study
        questions = {study.survey.area: Question(kind="number", label=study.label(study.survey.area), unit="m²")}
        for name, feature in study.features.items():
            dated = holds_years(study, self.flats, name)
            questions[name] = Question.model_validate(
                {
                    "kind": "year" if dated else "number" if feature.is_number else feature.kind,
                    "label": study.label(name),
                    "unit": "m²" if name == study.survey.area else feature.unit,
                    "definition": feature.definition,
                    "levels": feature.levels,
                }
                | ({"decimals": 0, "rounding": "down"} if self._counts(name) and not dated else {})
            )
        return questions

    def _counts(self, name: str) -> bool:
        """Whether it is a number such as rooms or the floor, whose classes read "1 to 2" and not "1 to under 3"."""
        feature, answers = self.study.features[name], self.flats[name]
        if not feature.is_number or name == self.study.survey.area or np.ptp(answers) > _LONGEST_COUNT:
            return False
        return not (np.append(answers, feature.classes) % 1).any()

    def scale(self, name: str) -> Scale:
        return Scale.of(name, self.flats[name], self._whole(name))

    def _whole(self, name: str) -> bool:
        """Whether class edges must be whole numbers."""
        return name == self.study.survey.area or self.questions[name].kind == "year"

    def problems(self) -> Iterator[str]:
        for name, feature in self.study.features.items():
            if feature.classes:
                yield from stated_class_problems(name, feature.classes, self.flats[name], self._whole(name))

    def given_axis(self, name: str) -> Axis | None:
        """A flag's or category's answers, or the study's own classes."""
        if choices := self.questions[name].choices:
            return Choices(feature=name, answers=choices)
        edges = self.study.features[name].classes if name in self.study.features else ()
        return stated_classes(name, edges) if edges else None

    def groups(self, name: str, count: int) -> Axis:
        """A flag's or category's answers, or `count` classes of about equal size."""
        if choices := self.questions[name].choices:
            return Choices(feature=name, answers=choices)
        return equal_classes(self.scale(name), self.flats[name], count)

    def table(self, role: Role, axes: Sequence[Axis], values: Floats, unit: Unit, thin: Mask | None = None) -> Table:
        shape = [len(axis) for axis in axes]
        cells = self.rounding(role, tuple(axis.feature for axis in axes), values.ravel(), DECIMALS[unit])
        width = shape[-1] if shape else 1
        return Table(
            axes=tuple(axes),
            values=tuple(tuple(cells[start : start + width]) for start in range(0, len(cells), width)),
            thin=() if thin is None else tuple(map(tuple, np.argwhere(thin.reshape(shape)).tolist())),
        )

    def guide(self, form: Form, base: Table, surcharges: Iterable[Table], span: Span) -> Guide:
        study, surcharges = self.study, tuple(surcharges)
        asked = {axis.feature for table in (base, *surcharges, span.lower) for axis in table.axes}
        exclusive = (tuple(name for name in group if name in asked) for group in study.model.exclusive)
        return Guide(
            format=1,
            municipality=study.guide.municipality,
            title=study.guide.title or "",
            reference_date=study.guide.reference_date,
            valid_from=study.publication.valid_from,
            valid_until=study.publication.valid_until,
            not_covered=tuple(dict.fromkeys(rule.reason for rule in study.exclude if rule.kind == "scope")),
            language=study.guide.language,
            synthetic=study.guide.synthetic,
            form=form,
            area=study.survey.area,
            questions={name: question for name, question in self.questions.items() if name in asked},
            unpriced={name: question.label for name, question in self.questions.items() if name not in asked},
            exclusive=tuple(group for group in exclusive if len(group) > 1),
            base=base,
            surcharges=surcharges,
            span=span,
        )


def cell_numbers(axes: Sequence[Axis], flats: Flats, answers: Floats | None = None) -> Indices:
    """Each flat's cell, counted in the order of a table's values. `answers` stand in for the flats' own."""
    answers = flats.answers if answers is None else answers
    numbers = np.zeros(answers.shape[1], dtype=np.intp)
    for axis in axes:
        numbers = numbers * len(axis) + positions(axis, answers[flats.position(axis.feature)])
    return numbers


def cell_counts(axes: Sequence[Axis], flats: Flats) -> Indices:
    return np.bincount(cell_numbers(axes, flats), minlength=int(np.prod([len(axis) for axis in axes])))
