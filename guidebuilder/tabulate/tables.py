"""The printed tables, and what they give for the sample's own flats."""

from fractions import Fraction
from functools import partial

import numpy as np

from guidebuilder.arrays import Floats, Indices
from guidebuilder.guide import Axis, Choices, Classes, Guide, Question, Span, Table
from guidebuilder.guide.tables import cents
from guidebuilder.model.fit import Model
from guidebuilder.sample.select import Sample
from guidebuilder.sample.slips import is_year
from guidebuilder.study import Study
from guidebuilder.tabulate.classes import choose_classes, class_of, stated_classes

# What fits on a page of A4.
MAX_ROWS, MAX_COLUMNS, MAX_SURCHARGE_CLASSES = 40, 10, 12


def tabulate(study: Study, sample: Sample, model: Model) -> Guide:
    questions = _questions(study, sample)
    in_base = [study.survey.area, *_column_feature(study, questions)]
    level = float(model.coefficients[0])
    axes: dict[str, Axis] = {}
    amounts: dict[str, Floats] = {}
    for name, question in questions.items():
        curve = partial(_effect, model, name)
        if question.choices:
            axes[name] = Choices(feature=name, answers=question.choices)
            amounts[name] = curve(np.arange(len(question.choices), dtype=np.float64))
            continue
        answers, weights = answers_to(name, study, sample), sample.flats.weights
        whole = name == study.survey.area or question.kind == "year"
        if name in study.features and study.features[name].classes:
            classes = stated_classes(name, study.features[name].classes, answers, whole)
        else:
            most = (MAX_ROWS, MAX_COLUMNS)[in_base.index(name)] if name in in_base else MAX_SURCHARGE_CLASSES
            classes = choose_classes(name, answers, weights, curve, most, whole)
        # A class's amount is the curve's mean over its flats, so the table is right on average.
        member = class_of(classes, answers)
        axes[name] = classes
        amounts[name] = np.bincount(member, weights * curve(answers)) / np.bincount(member, weights)

    cells = (
        level + np.add.outer(amounts[in_base[0]], amounts[in_base[1]]) if in_base[1:] else level + amounts[in_base[0]]
    )
    base = _table([axes[name] for name in in_base], cells)
    surcharges = tuple(_table([axes[name]], amounts[name]) for name in questions if name not in in_base)
    deviations = sample.flats.rent - printed_rents((base, *surcharges), study, sample)
    return Guide(
        format=1,
        municipality=study.guide.municipality,
        reference_date=study.guide.reference_date,
        language=study.guide.language,
        synthetic=study.guide.synthetic,
        area=study.survey.area,
        questions=questions,
        exclusive=study.model.exclusive,
        base=base,
        surcharges=surcharges,
        span=span(deviations, sample.flats.weights, study.tables.span_trim),
    )


def answers_to(name: str, study: Study, sample: Sample) -> Floats:
    return sample.area if name == study.survey.area else sample.flats[name]


def positions_on(axis: Axis, study: Study, sample: Sample) -> Indices:
    answers = answers_to(axis.feature, study, sample)
    return class_of(axis, answers) if isinstance(axis, Classes) else answers.astype(np.intp)


def printed_rents(tables: tuple[Table, ...], study: Study, sample: Sample) -> Floats:
    rents = np.zeros(len(sample.flats))
    for table in tables:
        cells = np.array(table.values, dtype=np.float64).reshape([len(axis) for axis in table.axes])
        rents += cells[tuple(positions_on(axis, study, sample) for axis in table.axes)]
    return np.round(rents, 2)


def span(deviations: Floats, weights: Floats, trim: str) -> Span:
    """The smallest and largest deviation left once that share of the weight is cut off at each end."""
    order = np.argsort(deviations)
    ends = []
    for inward in (order, order[::-1]):
        cut = np.cumsum(weights[inward]) <= float(Fraction(trim)) * weights.sum() * (1 + 1e-12)
        ends.append(round(float(deviations[inward[cut.sum()]]), 9))
    return Span(lower=cents(min(ends[0], 0)), upper=cents(max(ends[1], 0)), trim=trim)


def _effect(model: Model, name: str, answers: Floats) -> Floats:
    """The area is always asked for, but has no effect unless it is a feature."""
    terms = [term for term in model.terms if term.feature.name == name]
    return model.effect(terms[0], answers) if terms else np.zeros(len(answers))


def _table(axes: list[Axis], cells: Floats) -> Table:
    rows = cells.reshape(-1, len(axes[-1])).tolist()
    return Table(axes=tuple(axes), values=tuple(tuple(map(cents, row)) for row in rows))


def _questions(study: Study, sample: Sample) -> dict[str, Question]:
    area = study.survey.area
    questions = {area: Question(kind="number", label=study.label(area), unit="m²")}
    for name, feature in study.features.items():
        dated = feature.is_number and not feature.unit and is_year(sample.flats[name])
        questions[name] = Question.model_validate(
            {
                "kind": "year" if dated else "number" if feature.is_number else feature.kind,
                "label": study.label(name),
                "unit": "m²" if name == area else feature.unit,
                "definition": feature.definition,
                "levels": feature.levels,
            }
        )
    return questions


def _column_feature(study: Study, questions: dict[str, Question]) -> list[str]:
    """The study's choice, else the first year, else none."""
    years = [name for name, question in questions.items() if question.kind == "year"]
    return [study.tables.columns] if study.tables.columns else years[:1]
