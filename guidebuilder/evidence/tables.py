"""How well the printed tables follow the model and the observed rents (§ 16 MsV)."""

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats
from guidebuilder.evidence.bins import Bin, histogram
from guidebuilder.guide import Guide
from guidebuilder.model.fit import Fit, root_mean_square
from guidebuilder.records import Figure, Record
from guidebuilder.sample.select import Sample
from guidebuilder.study import Study
from guidebuilder.tabulate.tables import answers_to


class Calibration(Record):
    count: int
    printed: Figure
    observed: Figure


class TableSummary(Record):
    """Differences are printed minus model rent. `example` is an invented flat with typical answers."""

    mean_difference: Figure
    rms_difference: Figure
    largest_difference: Figure
    rmse: Figure
    below_span: Figure
    above_span: Figure
    deviations: tuple[Bin, ...]
    calibration: tuple[Calibration, ...]
    example: dict[str, str]


def summarise_tables(study: Study, sample: Sample, fit: Fit, guide: Guide, printed: Floats) -> TableSummary:
    rent, weights = sample.flats.rent, sample.flats.weights
    differences, deviations = printed - fit.fitted, np.round(rent - printed, 9)
    order = np.argsort(printed, kind="stable")
    tenths = np.array_split(order, min(10, len(order) // law.MIN_PUBLIC_FLATS))
    return TableSummary(
        mean_difference=np.average(differences, weights=weights),
        rms_difference=root_mean_square(differences, weights),
        largest_difference=np.abs(differences).max(),
        rmse=root_mean_square(deviations, weights),
        below_span=np.average(deviations < float(guide.span.lower), weights=weights),
        above_span=np.average(deviations > float(guide.span.upper), weights=weights),
        deviations=histogram(deviations),
        calibration=tuple(
            Calibration(
                count=len(part),
                printed=np.average(printed[part], weights=weights[part]),
                observed=np.average(rent[part], weights=weights[part]),
            )
            for part in tenths
        ),
        example=_example(study, sample, guide),
    )


def _example(study: Study, sample: Sample, guide: Guide) -> dict[str, str]:
    answers = {}
    for name, question in guide.questions.items():
        given = answers_to(name, study, sample)
        if question.choices:
            answers[name] = question.choices[np.bincount(given.astype(np.intp)).argmax()]
        else:
            middle = float(np.median(given))
            answers[name] = str(round(middle)) if np.ptp(given) >= 2 else f"{middle:.4f}"
    # One more flag is set, so that the example shows a surcharge.
    rivals = {name for group in guide.exclusive for name in group}
    unset = [name for name, answer in answers.items() if guide.questions[name].kind == "flag" and answer == "no"]
    if candidates := [name for name in unset if name not in rivals]:
        answers[max(candidates, key=lambda name: sample.flats[name].sum())] = "yes"
    return answers
