"""The printed guide on flats that had no part in it. Selection, classes and spans are redone in each fold."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide.forms import Form
from guidebuilder.model.flats import root_mean_square
from guidebuilder.records import Figure, Record
from guidebuilder.sample.summary import public_count, public_mean
from guidebuilder.tabulate.estimation import Estimation
from guidebuilder.tabulate.groups import Group, reportable
from guidebuilder.tabulate.printed import refused, span_ends


class Coverage(Record):
    feature: str
    label: str
    count: int
    coverage: Figure


class HeldOut(Record):
    """`coverage` is the share of rents within their span, among the flats that the guide does not refuse."""

    rmse: Figure
    bias: Figure
    coverage: Figure | None
    refused: int | None
    groups: tuple[Coverage, ...]


def held_out(whole: Estimation, form: Form, groups: Sequence[Group] = ()) -> HeldOut:
    study, flats = whole.study, whole.flats
    errors, within, outside = np.empty(len(flats)), np.empty(len(flats)), np.empty(len(flats), dtype=bool)
    for rows in flats.fold_masks(study.benchmark.folds, study.benchmark.seed):
        training, test = flats.split(rows)
        estimation = Estimation(study, training, form, rounding=whole.rounding)
        try:
            rents = estimation.printed(test.answers)
        except GuidebuilderError as error:
            raise GuidebuilderError(f"The model cannot be fitted once a fold is held out. {error}") from None
        lower, upper = span_ends(estimation.guide, test, rents)
        errors[rows], outside[rows] = test.rent - rents, refused(estimation.guide, test, lower)
        within[rows] = (lower <= test.rent) & (test.rent <= upper)
    return HeldOut(
        rmse=root_mean_square(errors, flats.weights),
        bias=np.average(errors, weights=flats.weights),
        coverage=public_mean(within[~outside], flats.weights[~outside]),
        refused=public_count(outside.sum()),
        groups=tuple(
            Coverage(
                feature=group.feature,
                label=group.label,
                count=int(group.members.sum()),
                coverage=np.average(within[group.members], weights=flats.weights[group.members]),
            )
            for group in reportable(groups, ~outside)
        ),
    )


def compare_forms(whole: Estimation, own: HeldOut) -> dict[Form, HeldOut | None]:
    """Every form on the same folds. `None` stands for one that cannot be fitted to these flats."""
    forms: dict[Form, HeldOut | None] = {}
    for form in get_args(Form):
        try:
            forms[form] = own.model_copy(update={"groups": ()}) if form == whole.form else held_out(whole, form)
        except GuidebuilderError:
            forms[form] = None
    return forms
