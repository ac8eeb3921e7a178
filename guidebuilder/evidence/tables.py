"""How well the printed tables follow the model and the observed rents (§ 16 MsV)."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats
from guidebuilder.errors import GuidebuilderError
from guidebuilder.evidence.bins import Bin, histogram
from guidebuilder.guide import Choices, Classes, Guide, Table
from guidebuilder.guide.forms import Unit, applied
from guidebuilder.model.flats import root_mean_square
from guidebuilder.records import Figure, Record
from guidebuilder.sample.summary import public_count, public_decimals
from guidebuilder.tabulate.estimation import Estimation
from guidebuilder.tabulate.layout import cell_numbers
from guidebuilder.tabulate.printed import refused, span_ends, table_values
from guidebuilder.tabulate.probes import typical_answers


class Calibration(Record):
    count: int
    printed: Figure
    observed: Figure


class Jump(Record):
    """The largest step between neighbouring classes of a feature, and the cell at which it ends."""

    feature: str
    size: Figure
    unit: Unit
    cell: str


class TableSummary(Record):
    """Differences are printed minus regression rent. `example` is an invented flat with typical answers.

    `lowest_bound` is below or at every span's lower end, as it takes the lowest value of each table.
    """

    mean_difference: Figure
    rms_difference: Figure
    largest_difference: Figure
    rmse: Figure
    below_span: Figure
    above_span: Figure
    jumps: tuple[Jump, ...]
    thin_base_cells: int
    thin_surcharges: int
    unprinted_cells: int
    flats_on_thin_values: int | None
    flats_refused: int | None
    lowest_bound: Figure
    rents: tuple[Bin, ...]
    deviations: tuple[Bin, ...]
    calibration: tuple[Calibration, ...]
    example: dict[str, str]


def summarise_tables(estimation: Estimation) -> TableSummary:
    guide, flats, printed = estimation.guide, estimation.flats, estimation.printed()
    lower, upper = span_ends(guide, flats, printed)
    priced = ~np.isnan(lower)
    on_thin = np.zeros(len(flats), dtype=bool)
    for table in (table for table in guide.tables if table.thin):
        on_thin |= np.isin(
            cell_numbers(table.axes, flats), np.ravel_multi_index(tuple(zip(*table.thin, strict=True)), table.shape)
        )
    rent, weights, differences = flats.rent[priced], flats.weights[priced], (printed - estimation.fit.fitted)[priced]
    deviations = np.round(rent - printed[priced], 9)
    return TableSummary(
        mean_difference=np.average(differences, weights=weights),
        rms_difference=root_mean_square(differences, weights),
        largest_difference=np.abs(differences).max(),
        rmse=root_mean_square(deviations, weights),
        below_span=np.average(rent < lower[priced], weights=weights),
        above_span=np.average(rent > upper[priced], weights=weights),
        jumps=tuple(_jumps(guide)),
        thin_base_cells=len(guide.base.thin),
        thin_surcharges=sum(len(table.thin) for table in guide.surcharges),
        unprinted_cells=np.isnan(table_values(guide.base)).sum(),
        flats_on_thin_values=public_count(on_thin.sum()),
        flats_refused=public_count(refused(guide, flats, lower).sum()),
        lowest_bound=_lowest_bound(guide),
        rents=histogram(flats.rent),
        deviations=histogram(deviations),
        calibration=tuple(_calibration(printed[priced], rent, weights, public_decimals(priced))),
        example=_example(estimation),
    )


def _calibration(printed: Floats, rent: Floats, weights: Floats, decimals: int) -> Iterator[Calibration]:
    order = np.argsort(printed, kind="stable")
    for part in np.array_split(order, min(10, len(order) // law.MIN_PUBLIC_FLATS)):
        means = np.average([printed[part], rent[part]], axis=1, weights=weights[part]).round(9).round(decimals)
        yield Calibration(count=len(part), printed=means[0], observed=means[1])


def _jumps(guide: Guide) -> Iterator[Jump]:
    for table in guide.tables:
        values = table_values(table).reshape(table.shape)
        name = ":".join(axis.feature for axis in table.axes)
        for number, axis in enumerate(table.axes):
            steps = np.abs(np.diff(values, axis=number, prepend=np.nan)).round(9)
            if isinstance(axis, Classes) and not np.isnan(steps).all():
                cell = tuple(map(int, np.unravel_index(np.nanargmax(steps), table.shape)))
                unit = "rent" if table is guide.base else guide.unit
                yield Jump(
                    feature=axis.feature if table is guide.base else name,
                    size=steps[cell],
                    unit=unit,
                    cell=guide.labels.cell(table, cell),
                )


def _lowest_bound(guide: Guide) -> float:
    """A span for each answer to a flag or category is set against that answer's own values."""
    shared = [axis for axis in guide.span.lower.axes if isinstance(axis, Choices)]
    bounds = []
    for answers in product(*(range(len(axis)) for axis in shared)):
        chosen = {axis.feature: at for axis, at in zip(shared, answers, strict=True)}
        base, *surcharges, lower = (_lowest(table, chosen) for table in (*guide.tables, guide.span.lower))
        rent = base
        for value in surcharges:
            rent = applied(guide.unit, value, rent, base)
        bounds.append(applied(guide.span.unit, lower, rent, rent))
    return round(float(np.nanmin(bounds)), 2)


def _lowest(table: Table, chosen: dict[str, int]) -> float:
    values = table_values(table).reshape(table.shape)[tuple(chosen.get(name, slice(None)) for name in table.features)]
    return float(np.fmin.reduce(np.ravel(values)))


def _example(estimation: Estimation) -> dict[str, str]:
    guide, flats = estimation.guide, estimation.flats
    typical = {feature.name: value for feature, value in zip(flats.features, typical_answers(estimation), strict=True)}
    answers = {
        name: question.choices[int(typical[name])] if question.choices else f"{typical[name]:.4f}".removesuffix(".0000")
        for name, question in guide.questions.items()
    }
    # One more flag is set if the guide allows it, so that the example shows a surcharge.
    priced = [table.axes[0].feature for table in guide.surcharges]
    unset = [name for name in priced if guide.questions[name].kind == "flag" and answers[name] == "no"]
    for name in sorted(unset, key=lambda name: -flats[name].sum()):
        try:
            guide.assess(answers | {name: "yes"})
        except GuidebuilderError:
            continue
        return answers | {name: "yes"}
    return answers
