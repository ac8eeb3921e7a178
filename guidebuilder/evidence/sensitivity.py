"""How far the guide moves when one decision is taken otherwise. Each variant keeps the guide's own effects."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats, Mask
from guidebuilder.guide import Classes
from guidebuilder.guide.forms import Form
from guidebuilder.model.fit import Spec, fit_model
from guidebuilder.model.flats import Flats
from guidebuilder.records import Figure, Record
from guidebuilder.sample.select import Sample
from guidebuilder.sample.summary import public_count
from guidebuilder.tabulate.estimation import Estimation
from guidebuilder.tabulate.layout import cell_counts
from guidebuilder.tabulate.probes import cell_answers

Predict = Callable[[Floats], Floats]


class Variant(Record):
    """Changes in €/m², in the order of `Sensitivity.surcharges`. They are `None` where it cannot be fitted.

    If it changes fewer than five flats, only the sizes of the first two are given.
    """

    flats_changed: int | None
    mean_rent: Figure | None = None
    worst_cell: Figure | None = None
    cell: str | None = None
    surcharges: tuple[Figure | None, ...] = ()


class Surcharge(Record):
    """As the guide prints it."""

    label: str
    amount: Figure
    thin: bool


class Sensitivity(Record):
    """Cells and surcharges are priced for a typical flat, so that all forms can be compared in €/m²."""

    surcharges: tuple[Surcharge, ...]
    variants: dict[str, Variant]


class _Probes:
    """Answers to price: the sample, each base cell, and each cell of each surcharge table."""

    def __init__(self, estimation: Estimation) -> None:
        self._flats, self._guide = estimation.flats, estimation.guide
        guide = estimation.guide
        self.cells = [guide.labels.cell(guide.base, cell) for cell in guide.base.cells()]
        self.surcharges = [
            Surcharge(
                label=guide.labels.cell(table, cell),
                amount=float(table.at(cell) or 0),
                thin=cell in table.thin,
            )
            for table in guide.surcharges
            for cell in table.cells()
            if (cell[0] or isinstance(table.axes[0], Classes)) and all(cell[1:])
        ]
        grids = [cell_answers(estimation, table) for table in guide.tables]
        # A feature's own table is for flats to which no interaction applies.
        paired = {
            axis.feature for t in guide.surcharges if t.axes[1:] for axis in t.axes if not isinstance(axis, Classes)
        }
        for table, grid in zip(guide.surcharges, grids[1:], strict=True):
            grid[[self._flats.position(name) for name in paired - {axis.feature for axis in table.axes}]] = 0
        self._ends = np.cumsum([len(self._flats), *(grid.shape[1] for grid in grids[:-1])])
        self._answers = np.hstack([self._flats.answers, *grids])

    def priced(self, predict: Predict) -> tuple[Floats, Floats, Floats]:
        flats, cells, *tables = np.split(predict(self._answers), self._ends)
        amounts = [np.empty(0)]
        for table, rents in zip(self._guide.surcharges, tables, strict=True):
            grid, axis = rents.reshape(len(table.axes[0]), -1), table.axes[0]
            # Classes are measured from their mean, and answers from the reference.
            shares = cell_counts([axis], self._flats) / len(self._flats)
            grid = grid - shares @ grid if isinstance(axis, Classes) else grid[1:] - grid[0]
            amounts.append((grid[:, 1:] - grid[:, :1] if table.axes[1:] else grid).ravel())
        return flats, cells, np.concatenate(amounts)


def sensitivity(estimation: Estimation, sample: Sample, landlords: Sequence[Mask]) -> Sensitivity:
    probes, flats, axes = _Probes(estimation), estimation.flats, estimation.guide.base.axes
    own = probes.priced(estimation.refitted(flats))
    variants = {}
    for name, other, make in _variants(estimation, sample, landlords):
        changed = public_count(abs(len(other) - len(flats)))
        try:
            rents, cells, surcharges = (theirs - ours for theirs, ours in zip(probes.priced(make()), own, strict=True))
            if estimation.form == "table":
                # A cell's change would give away the rents of the few flats that it gains or loses.
                moved = np.abs(cell_counts(axes, other) - cell_counts(axes, flats))
                cells = np.where((moved > 0) & (moved < law.MIN_PUBLIC_FLATS), np.nan, cells)
            known, worst = ~np.isnan(rents), int(np.nanargmax(np.abs(cells).round(9)))
        except ValueError:  # it cannot be fitted, or has no printed cell in common with the guide
            variants[name] = Variant(flats_changed=changed)
            continue
        mean = np.average(rents[known], weights=flats.weights[known])
        if changed is None:
            # Where the guide moves, and which way, would tell these few flats' features and rents.
            variants[name] = Variant(
                flats_changed=None, mean_rent=round(abs(mean), 2), worst_cell=round(abs(cells[worst]), 2)
            )
            continue
        variants[name] = Variant(
            flats_changed=changed,
            mean_rent=round(mean, 6),
            worst_cell=round(cells[worst], 6),
            cell=probes.cells[worst],
            surcharges=tuple(None if name == "table" else round(change, 6) for change in surcharges),
        )
    return Sensitivity(surcharges=tuple(probes.surcharges), variants=variants)


def _variants(
    estimation: Estimation, sample: Sample, landlords: Sequence[Mask]
) -> Iterator[tuple[str, Flats, Callable[[], Predict]]]:
    """Each variant's name, its flats, and how to fit it."""
    flats, is_table = estimation.flats, estimation.form == "table"
    samples = {"with_outliers": sample.with_outliers} if len(sample.with_outliers) > len(flats) else {}
    dropped = {"without_flagged": sample.flagged[sample.rows]}
    dropped |= {f"without_landlord_{rank}": own for rank, own in enumerate(landlords, 1)}
    samples |= {name: flats.split(rows)[0] for name, rows in dropped.items() if rows.any()}
    if np.ptp(flats.weights) > 1e-9:
        samples["without_weights"] = replace(flats, weights=np.ones(len(flats)))
    if not is_table and any(term.spline for term in estimation.fit.model.terms):
        samples["twice_the_knots"] = replace(
            flats, features=tuple(replace(f, knots=2 * f.knots) for f in flats.features)
        )
    yield from ((name, other, partial(estimation.refitted, other)) for name, other in samples.items())
    if not is_table and Spec.of(flats, "extra-legal").effects:
        yield "extra_legal_at_mean", flats, partial(_held_at_mean, flats, estimation.selected[0])
    for form in (form for form in get_args(Form) if form != estimation.form):
        yield form, flats, partial(estimation.refitted, flats, form)


def _held_at_mean(flats: Flats, spec: Spec) -> Predict:
    extra = Spec.of(flats, "extra-legal").effects
    model = fit_model(flats, replace(spec, effects=spec.effects + extra)).model
    controls = [term for term in model.terms if term.effect in extra]
    mean = sum(float(np.average(model.part(term, flats.answers), weights=flats.weights)) for term in controls)
    legal = replace(model, terms=tuple(term for term in model.terms if term.effect not in extra))
    return partial(legal.predict, offset=mean)
