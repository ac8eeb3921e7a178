"""How far the guide moves when one decision is taken otherwise. Each variant keeps the guide's own effects."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np

from guidebuilder.arrays import Floats, Mask
from guidebuilder.evidence.tables import typical_answers
from guidebuilder.guide import Axis, Classes, Table
from guidebuilder.guide.forms import Form
from guidebuilder.guide.labels import cell_label
from guidebuilder.model.fit import Spec, fit_model
from guidebuilder.model.flats import Flats
from guidebuilder.records import Figure, Record
from guidebuilder.sample.select import Sample
from guidebuilder.sample.summary import public_count
from guidebuilder.tabulate.cells import cell_axes, cell_guide
from guidebuilder.tabulate.classes import positions
from guidebuilder.tabulate.estimation import Estimation
from guidebuilder.tabulate.layout import Layout
from guidebuilder.tabulate.printed import printed_rents

Predict = Callable[[Floats], Floats]


class Variant(Record):
    """Changes in €/m², in the order of `Sensitivity.surcharges`. They are `None` where it cannot be fitted."""

    flats_changed: int | None
    mean_rent: Figure | None = None
    worst_cell: Figure | None = None
    cell: str | None = None
    surcharges: tuple[Figure | None, ...] = ()


class Surcharge(Record):
    label: str
    amount: Figure


class Sensitivity(Record):
    """Cells and surcharges are priced for a typical flat, so that all forms can be compared in €/m²."""

    surcharges: tuple[Surcharge, ...]
    variants: dict[str, Variant]


class _Probes:
    """Answers to price: the sample, each base cell, and each surcharge with and without it."""

    def __init__(self, estimation: Estimation) -> None:
        self._flats, self._typical = estimation.flats, typical_answers(estimation)
        guide = estimation.guide
        self.cells = [cell_label(guide.questions, guide.base, cell) for cell in guide.base.cells()]
        self.labels: list[str] = []
        changed, references = [self._typical[:, None][:, :0]], [self._typical[:, None][:, :0]]
        for table in guide.surcharges:
            grid, cells = self._grid(table), list(table.cells())
            # An interaction is measured as its first feature's surcharge within each group of its second.
            shown = [number for number, cell in enumerate(cells) if all(cell)]
            self.labels += [cell_label(guide.questions, table, cells[number]) for number in shown]
            changed.append(grid[:, shown])
            references.append(grid[:, [cells.index((0, *cells[number][1:])) for number in shown]])
        self._answers = np.hstack([self._flats.answers, self._grid(guide.base), *changed, *references])

    def priced(self, predict: Predict) -> tuple[Floats, Floats, Floats]:
        ends = np.cumsum([len(self._flats), len(self.cells), len(self.labels)])
        flats, cells, changed, references = np.split(predict(self._answers), ends)
        return flats, cells, changed - references

    def _grid(self, table: Table) -> Floats:
        values = np.meshgrid(*map(self._representatives, table.axes), indexing="ij")
        answers = np.repeat(self._typical[:, None], values[0].size, axis=1)
        for axis, own in zip(table.axes, values, strict=True):
            answers[self._flats.position(axis.feature)] = own.ravel()
        return answers

    def _representatives(self, axis: Axis) -> Floats:
        if not isinstance(axis, Classes):
            return np.arange(len(axis), dtype=np.float64)
        answers = self._flats[axis.feature]
        member = positions(axis, answers)
        return np.bincount(member, answers) / np.bincount(member)


def sensitivity(estimation: Estimation, sample: Sample, landlords: Sequence[Mask]) -> Sensitivity:
    probes, weights = _Probes(estimation), estimation.flats.weights
    own = probes.priced(_table(estimation, estimation.flats) if estimation.form == "table" else estimation.predict)
    variants = {}
    for name, changed, make in _variants(estimation, sample, landlords):
        try:
            flats, cells, surcharges = (theirs - ours for theirs, ours in zip(probes.priced(make()), own, strict=True))
            known, worst = ~np.isnan(flats), int(np.nanargmax(np.abs(cells).round(9)))
        except ValueError:  # it cannot be fitted, or has no printed cell in common with the guide
            variants[name] = Variant(flats_changed=public_count(changed))
            continue
        variants[name] = Variant(
            flats_changed=public_count(changed),
            mean_rent=round(np.average(flats[known], weights=weights[known]), 6),
            worst_cell=round(cells[worst], 6),
            cell=probes.cells[worst],
            surcharges=tuple(
                None if np.isnan(change) or name == "table" else round(change, 6) for change in surcharges
            ),
        )
    listed = (Surcharge(label=label, amount=amount) for label, amount in zip(probes.labels, own[2], strict=True))
    return Sensitivity(surcharges=tuple(listed), variants=variants)


def _variants(
    estimation: Estimation, sample: Sample, landlords: Sequence[Mask]
) -> Iterator[tuple[str, int, Callable[[], Predict]]]:
    """Each variant's name, how many flats it adds or takes away, and how to fit it."""
    flats, spec, is_table = estimation.flats, estimation.selected[0], estimation.form == "table"

    def on(other: Flats) -> Callable[[], Predict]:
        return partial(_table, estimation, other) if is_table else partial(_regression, other, spec)

    if removed := len(sample.with_outliers) - len(flats):
        yield "with_outliers", removed, on(sample.with_outliers)
    dropped = {"without_flagged": sample.flagged[sample.rows]}
    dropped |= {f"without_landlord_{rank}": own for rank, own in enumerate(landlords, 1)}
    for name, rows in dropped.items():
        if rows.any():
            yield name, int(rows.sum()), on(flats.split(rows)[0])
    if np.ptp(flats.weights) > 1e-9:
        yield "without_weights", 0, on(replace(flats, weights=np.ones(len(flats))))
    if not is_table and any(term.spline for term in estimation.fit.model.terms):
        yield (
            "twice_the_knots",
            0,
            on(replace(flats, features=tuple(replace(f, knots=2 * f.knots) for f in flats.features))),
        )
    if not is_table and Spec.of(flats, "extra-legal").effects:
        yield "extra_legal_at_mean", 0, partial(_held_at_mean, flats, spec)
    for form in (form for form in get_args(Form) if form != estimation.form):
        make = partial(_regression, flats, replace(spec, form=form, variance=False))
        yield form, 0, partial(_table, estimation, flats) if form == "table" else make


def _regression(flats: Flats, spec: Spec) -> Predict:
    return fit_model(flats, spec).model.predict


def _table(estimation: Estimation, flats: Flats) -> Predict:
    """With the classes of the whole sample, so that only the cells' values move."""
    guide = cell_guide(Layout(estimation.study, flats), cell_axes(estimation.layout))
    return partial(printed_rents, guide.tables, guide.unit, flats)


def _held_at_mean(flats: Flats, spec: Spec) -> Predict:
    extra = Spec.of(flats, "extra-legal").effects
    model = fit_model(flats, replace(spec, effects=spec.effects + extra)).model
    controls = [term for term in model.terms if term.effect in extra]
    mean = sum(float(np.average(model.part(term, flats.answers), weights=flats.weights)) for term in controls)
    legal = replace(model, terms=tuple(term for term in model.terms if term.effect not in extra))
    return partial(legal.predict, offset=mean)
