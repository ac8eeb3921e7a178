"""One factor from a new sample (§ 23 MsV): its rents against those that the guide gives for the same flats."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal, Self

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.casework.coded import Coded
from guidebuilder.casework.portfolio import price_flats
from guidebuilder.errors import GuidebuilderError, listing, quoted, refuse
from guidebuilder.evidence.groups import significant_by_holm
from guidebuilder.guide import Guide
from guidebuilder.guide.rounding import rounded
from guidebuilder.model.flats import Feature, Flats
from guidebuilder.model.means import Mean, weighted_median
from guidebuilder.records import Figure, Record
from guidebuilder.sample.funnel import Stage
from guidebuilder.sample.select import Sample
from guidebuilder.spelling import code, fold, level_index
from guidebuilder.study import Study

Centre = Literal["mean", "median"]

# Ours: the fewest flats for a factor, the factors that are no slip, and how it is printed and applied.
MIN_FLATS, PLAUSIBLE, DECIMALS = 30, (0.8, 1.5), 4
_QUARTERS = (0.25, 0.5, 0.75)


class GroupRatio(Record):
    """`differs` from the other flats, allowing for the number of groups by Holm's method."""

    label: str
    count: int
    ratio: Figure
    lower: Figure | None
    upper: Figure | None
    differs: bool


class Market(Record):
    """`guide_rent` is the mean of what the previous guide gives for the sample's flats."""

    centre: Centre
    mean_rent: Figure
    guide_rent: Figure
    ratio: Figure
    lower: Figure | None
    upper: Figure | None
    groups: tuple[GroupRatio, ...]

    @property
    def factor(self) -> Decimal:
        return rounded(self.ratio, DECIMALS)


@dataclass(frozen=True)
class Priced:
    """The sample without the flats that the guide does not price. `rents` are the guide's, for those that are left."""

    guide: Guide
    study: Study
    sample: Sample
    rents: Floats

    @classmethod
    def of(cls, guide: Guide, study: Study, sample: Sample, reason: str) -> Self:
        priced = price_flats(guide, _answers(guide, study, sample.flats))
        rents = np.array(priced.figures["rent_per_m2"].per_row(), dtype=np.float64)
        kept = np.flatnonzero(np.isfinite(rents))
        if len(kept) < max(MIN_FLATS, len(rents) / 2):
            refusal = next((f" The first refusal: {error}" for error in priced.errors.per_row() if error), "")
            raise GuidebuilderError(
                f"The guide prices {len(kept):,} of the sample's {len(rents):,} flats. An update needs at least "
                f"{MIN_FLATS}, and half of the sample.{refusal}"
            )
        lost = np.sort(sample.rows[np.isnan(rents)])
        # The weights stay as drawn: the flats that are left stand for the part of the stock that the guide covers.
        rest = replace(
            sample,
            flats=sample.flats.take(kept),
            rows=sample.rows[kept],
            margins=tuple(replace(margin, group=margin.group[kept]) for margin in sample.margins),
            stages=(*sample.stages, Stage("scope", law.CLEANING, reason, lost)),
            flagged=sample.flagged & ~np.isin(np.arange(len(sample.flagged)), lost),
        )
        return cls(guide, study, rest, rents[kept])

    def market(self, centre: Centre) -> Market:
        flats, level = self.sample.flats, self.study.model.significance
        ratios = flats.rent / self.rents
        # With these weights, the mean of the flats' ratios is the ratio of the two mean rents.
        weights = flats.weights * self.rents if centre == "mean" else flats.weights

        def estimate(members: Mask) -> dict[str, Any]:
            parts = ratios[members], weights[members], flats.units[members]
            return dict(zip(("ratio", "lower", "upper"), _estimate(centre, *parts, level), strict=True))

        whole = estimate(np.ones(len(flats), dtype=bool))
        ratio = whole["ratio"]
        if not PLAUSIBLE[0] <= ratio <= PLAUSIBLE[1]:
            raise GuidebuilderError(
                f"The sample's rents are {ratio:.2f} times the guide's, and an update takes {PLAUSIBLE[0]} to "
                f"{PLAUSIBLE[1]}. Check that they are net cold rents, and that this is the right guide."
            )
        scores = ratios if centre == "mean" else np.sign(ratios - ratio)
        groups = [(label, rows) for label, rows in self._groups() if min(rows.sum(), (~rows).sum()) >= MIN_FLATS]
        tests = [_against_others(scores, weights, flats, rows) for _, rows in groups]
        differs = significant_by_holm(tests, level)
        return Market(
            centre=centre,
            mean_rent=flats.mean_rent,
            guide_rent=np.average(self.rents, weights=flats.weights),
            groups=tuple(
                GroupRatio(label=label, count=rows.sum(), differs=verdict, **estimate(rows))
                for (label, rows), verdict in zip(groups, differs, strict=True)
            ),
            **whole,
        )

    def _groups(self) -> Iterator[tuple[str, Mask]]:
        """By each level of a category, and by quarters of the area and of each year."""
        guide, flats = self.guide, self.sample.flats
        for name, answers in _answers(guide, self.study, flats).items():
            question, column = guide.questions[name], np.array(answers.values)[answers.which]
            if question.kind == "category":
                yield from ((f"{question.label}: {label}", column == key) for key, label in question.levels.items())
            elif name == guide.area or question.kind == "year":
                limits = guide.limits[name]
                edges = {Decimal(round(edge)) for edge in np.quantile(column, _QUARTERS)}
                inner = sorted(edge for edge in edges if limits.starts[0] < edge < limits.end)
                axis = limits.model_copy(update={"starts": (limits.starts[0], *inner)})
                quarter = np.searchsorted(np.array(inner, dtype=float), column, "right")
                for at in range(len(axis)):
                    yield f"{question.label}: {guide.labels.position(axis, at)}", quarter == at


def _estimate(centre: Centre, ratios: Floats, weights: Floats, units: Indices, level: float) -> list[float | None]:
    if centre == "mean":
        mean = Mean.of(ratios, weights, units)
        return [mean.value, *mean.interval(level)]
    # Woodruff's interval: that of the share below the median, read off the ratios' distribution.
    median = weighted_median(ratios, weights)
    shares = replace(Mean.of((ratios <= median).astype(float), weights, units), value=0.5).interval(level)
    order = np.argsort(ratios)
    running = np.cumsum(weights[order]) / weights.sum()
    return [median, *(None if share is None else float(np.interp(share, running, ratios[order])) for share in shares)]


def _against_others(scores: Floats, weights: Floats, flats: Flats, members: Mask) -> float:
    """The p-value of the difference between a group's mean and the other flats', with clusters that span both."""
    share = np.average(members, weights=weights)
    own, others = (Mean.of(scores[rows], weights[rows], flats.units[rows]) for rows in (members, ~members))
    influence = np.where(members, (scores - own.value) / share, (others.value - scores) / (1 - share))
    error = Mean.of(influence, weights, flats.units).error
    return Mean(own.value - others.value, error, min(own.degrees, others.degrees)).p_value


def _answers(guide: Guide, study: Study, flats: Flats) -> dict[str, Coded]:
    """Each of the guide's questions, with the answers of the study's feature of that name."""
    features = {fold(feature.name): feature for feature in flats.features}
    features[fold(guide.area)] = flats.feature(study.survey.area)
    lacking = [name for name in guide.questions if fold(name) not in features]
    refuse([f"The guide asks for {listing(lacking)}. Add each to the study's [features]."] * bool(lacking))
    columns = {}
    for name, question in guide.questions.items():
        feature = features[fold(name)]
        if question.kind != feature.kind and (question.choices or not feature.is_number):
            raise GuidebuilderError(f"features.{feature.name} is a {feature.kind}, but the guide's a {question.kind}.")
        values, which = np.unique(flats[feature.name], return_inverse=True)
        keys = _level_keys(question.levels, study, feature)
        columns[name] = Coded([keys[int(value)] for value in values] if keys else values.tolist(), which)
    return columns


def _level_keys(levels: dict[str, str], study: Study, feature: Feature) -> list[str]:
    """The guide's key for each level of the study. The label decides first, as a new survey may number them anew."""
    index, keys = level_index(levels), []
    by_label = {fold(label): key for key, label in levels.items()}
    for key, label in study.levels(feature.name).items():
        if (found := by_label.get(fold(label)) or index.get(code(key))) is None:
            raise GuidebuilderError(
                f"features.{feature.name} has the level {quoted(label)}, which the guide does not. "
                f"Give it the label {listing(map(quoted, levels.values()), last='or')}."
            )
        keys.append(found)
    return keys
