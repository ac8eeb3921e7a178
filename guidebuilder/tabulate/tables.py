"""A regression as printed tables."""

from decimal import Decimal
from functools import partial

import numpy as np

from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.guide import Axis, Classes, Guide, Table
from guidebuilder.guide.forms import SURCHARGE_UNITS
from guidebuilder.model.design import Effect, Term
from guidebuilder.model.fit import Model
from guidebuilder.model.inference import Inference
from guidebuilder.tabulate.classes import choose_classes, positions
from guidebuilder.tabulate.layout import Layout, cell_counts
from guidebuilder.tabulate.printed import printed_rents
from guidebuilder.tabulate.spans import regression_span

# What fits on a page of A4.
MAX_ROWS, MAX_COLUMNS, MAX_SURCHARGE_CLASSES = 40, 10, 12


def tabulate(layout: Layout, model: Model, inference: Inference | None = None) -> Guide:
    """Thin base cells are marked only with `inference`, which validation has no need of."""
    tables = _Tables(layout, model)
    base = tables.base(inference)
    surcharges = [tables.surcharge(effect) for effect in model.spec.effects if not model.spec.in_base(effect)]
    printed = printed_rents([base, *surcharges], SURCHARGE_UNITS[model.spec.form], layout.flats)
    return layout.guide(model.spec.form, base, surcharges, regression_span(layout, model.spec.form, printed))


class _Tables:
    """A cell is a contrast of the coefficients: the mean of its flats' rows of the design matrix."""

    def __init__(self, layout: Layout, model: Model) -> None:
        self._layout, self._flats, self._model = layout, layout.flats, model
        self._mean_rent = self._flats.mean_rent

    def base(self, inference: Inference | None) -> Table:
        model, width = self._model, len(self._model.coefficients)
        axes = [self._axis((name,), most) for name, most in zip(model.spec.base, (MAX_ROWS, MAX_COLUMNS), strict=False)]
        contrasts = np.eye(width)[:1]
        for axis in axes:
            own = np.zeros((len(axis), width))
            for term in self._model.terms_of((axis.feature,)):
                own[:, term.rows] = self._class_means(term, axis)
            contrasts = (contrasts[:, None] + own).reshape(-1, width)
        thin = self._uncertain(contrasts, inference) if inference else None
        return self._layout.table("base", axes, model.rent(contrasts @ model.coefficients, 0.0), "rent", thin)

    def surcharge(self, effect: Effect) -> Table:
        model, terms = self._model, self._model.terms_of(effect)
        axes = [self._axis(effect, MAX_SURCHARGE_CLASSES), *(self._by(name, terms[0]) for name in effect[1:])]
        amounts = np.zeros((len(axes[0]), len(axes[1]) if axes[1:] else 1))
        for term in terms:
            column = term.condition.position if term.condition else 0
            amounts[:, column] = self._class_means(term, axes[0]) @ model.coefficients[term.rows]
        thin = cell_counts(axes, self._flats) < self._layout.study.tables.thin_cases
        if axes[1:]:
            thin[:: len(axes[1])] = False  # for the reference level an interaction estimates nothing
        values = {"additive": amounts, "percent": 100 * amounts, "factors": np.exp(amounts)}[model.spec.form]
        return self._layout.table("surcharge", axes, values, SURCHARGE_UNITS[model.spec.form], thin)

    def _axis(self, effect: Effect, most: int) -> Axis:
        name, flats = effect[0], self._flats
        if axis := self._layout.given_axis(name):
            return axis
        curves = (partial(self._in_euros, term) for term in self._model.terms_of(effect))
        return choose_classes(self._layout.scale(name), flats[name], flats.weights, curves, most)

    def _by(self, name: str, term: Term) -> Axis:
        """An interaction's second axis. A number keeps its range, in two classes."""
        axis = self._axis((name,), 1)
        if not isinstance(axis, Classes) or not term.condition:
            return axis
        edge = Decimal(repr(term.condition.threshold).removesuffix(".0"))
        return Classes(feature=name, starts=(axis.starts[0], edge), end=axis.end)

    def _in_euros(self, term: Term, values: Floats) -> Floats:
        return self._model.effect(term, values) * (1 if self._model.unit(term) == "euro" else self._mean_rent)

    def _class_means(self, term: Term, axis: Axis) -> Floats:
        """A row per class or answer. Taking the mean over its flats makes the table right on average."""
        if not isinstance(axis, Classes):
            return term.encode(np.arange(len(axis), dtype=np.float64)).T
        values, weights = self._distinct(term)
        # The class's middle counts only where it has no flats.
        edges = np.array([*axis.starts, axis.end], dtype=np.float64)
        values, weights = np.append(values, (edges[:-1] + edges[1:]) / 2), np.append(weights, [1e-12] * len(axis))
        return _means(term.encode(values), weights, positions(axis, values))

    def _distinct(self, term: Term) -> tuple[Floats, Floats]:
        """The distinct answers, and the weight of the flats that give each and meet the term's condition."""
        values, which = np.unique(self._flats.answers[term.source], return_inverse=True)
        weights = np.bincount(which, self._flats.weights * term.applies(self._flats.answers))
        return values, weights.astype(np.float64)

    def _uncertain(self, cells: Floats, inference: Inference) -> Mask:
        """Judged for a flat with average other features, so that the choice of reference levels plays no part."""
        model, flats = self._model, self._flats
        levels, shares = cells.copy(), np.zeros(cells.shape[1])
        for term in (term for term in model.terms if not model.spec.in_base(term.effect)):
            values, weights = self._distinct(term)
            (shares if model.unit(term) == "share" else levels)[..., term.rows] = (
                term.encode(values) @ weights / flats.weights.sum()
            )
        level, share = (levels @ model.coefficients)[:, None], shares @ model.coefficients
        slopes = np.exp(level) * levels if model.spec.form == "factors" else (1 + share) * levels + level * shares
        return inference.standard_errors(slopes) > self._layout.study.tables.thin_error * self._mean_rent


def _means(rows: Floats, weights: Floats, group: Indices) -> Floats:
    means: Floats = (np.array([np.bincount(group, row * weights) for row in rows]) / np.bincount(group, weights)).T
    return means
