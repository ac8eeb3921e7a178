"""From flats to a guide: selection, fit and tables. Validation repeats all of it in each fold."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats
from guidebuilder.errors import refuse
from guidebuilder.guide import Guide
from guidebuilder.guide.forms import Form
from guidebuilder.model.fit import Fit, Spec, fit_model, fit_what_is_identified
from guidebuilder.model.flats import Flats
from guidebuilder.model.inference import Inference
from guidebuilder.model.selection import Step, select
from guidebuilder.sample.plan import selection_rules, specification
from guidebuilder.study import Study
from guidebuilder.tabulate.cells import cell_axes, cell_guide
from guidebuilder.tabulate.layout import Layout, cell_counts
from guidebuilder.tabulate.printed import printed_rents
from guidebuilder.tabulate.rounding import Rounding
from guidebuilder.tabulate.spans import span_axes
from guidebuilder.tabulate.tables import tabulate


@dataclass(frozen=True)
class Estimation:
    """Only a `final` one must identify every effect, is checked for publication, and has thin base cells marked."""

    study: Study
    flats: Flats
    form: Form
    final: bool = False
    rounding: Rounding = field(default_factory=Rounding)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.study, self.flats, self.rounding)

    @cached_property
    def proposed(self) -> Spec:
        return specification(self.study, self.flats, self.form)

    @cached_property
    def selected(self) -> tuple[Spec, list[Step]]:
        rules = selection_rules(self.study, self.proposed)
        return select(self.flats, self.proposed, rules) if rules else (self.proposed, [])

    @cached_property
    def fit(self) -> Fit:
        fit = (fit_model if self.final else fit_what_is_identified)(self.flats, self.selected[0])
        exact = "The features give every rent exactly. Leave out the one that restates the rent."
        refuse([exact] if self.final and fit.stages[-1].scale < 1e-12 else [])
        return fit

    @cached_property
    def inference(self) -> Inference:
        return Inference(self.fit, self.study.model.errors, self.study.model.significance)

    @cached_property
    def guide(self) -> Guide:
        if self.final:
            refuse([*self.layout.problems(), *self._small_span_groups()])
        if self.form == "table":
            return cell_guide(self.layout, cell_axes(self.layout))
        return tabulate(self.layout, self.fit.model, self.inference if self.final else None)

    def printed(self, answers: Floats | None = None) -> Floats:
        """By the tables. Where a cell is not printed, the mean rent stands in, so that every flat has an error."""
        rents = printed_rents(self.guide.tables, self.guide.unit, self.flats, answers)
        return np.where(np.isnan(rents), self.flats.mean_rent, rents)

    def predict(self, answers: Floats) -> Floats:
        """By the model, which for the table method is the table."""
        return self.printed(answers) if self.form == "table" else self.fit.model.predict(answers)

    def refitted(self, flats: Flats, form: Form | None = None) -> Callable[[Floats], Floats]:
        """The model with the same effects, or the table with the same cells, from other flats or in another form."""
        form = form or self.form
        if form == "table":
            guide = cell_guide(Layout(self.study, flats, self.rounding), cell_axes(self.layout))
            return partial(printed_rents, guide.tables, guide.unit, flats)
        spec = self.selected[0]
        return fit_model(flats, replace(spec, form=form, variance=spec.variance and form == "additive")).model.predict

    def _small_span_groups(self) -> list[str]:
        axes, least = span_axes(self.layout), law.CELL_FLATS.value
        if axes and (fewest := cell_counts(axes, self.flats).min()) < least:
            return [f"tables.span_by has a group of {fewest} flats, and a span needs {least}. Merge its levels."]
        return []
