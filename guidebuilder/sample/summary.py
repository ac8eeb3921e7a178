"""What may be published about the sample. `None` stands for a figure that rests on too few flats."""

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats, Mask
from guidebuilder.errors import GuidebuilderError
from guidebuilder.model.flats import effective_size
from guidebuilder.records import Figure, Record
from guidebuilder.sample.dropped import Classed, classed, rent_edges
from guidebuilder.sample.funnel import Kind, Stage, lookback_days
from guidebuilder.sample.select import Sample
from guidebuilder.sample.weights import Margin
from guidebuilder.study import Study
from guidebuilder.survey.table import Survey

_LARGEST_LANDLORDS = 3


def public_count(count: int | np.integer) -> int | None:
    return None if 0 < count < law.MIN_PUBLIC_FLATS else int(count)


def public_mean(values: Floats, weights: Floats | None = None) -> float | None:
    return float(np.average(values, weights=weights)) if len(values) >= law.MIN_PUBLIC_FLATS else None


def public_decimals(among: Mask) -> int:
    """For a mean rent of these flats. If just a few are left out, exact means and the total would give their rents."""
    return 2 if public_count((~among).sum()) is None else 9


class Excluded(Record):
    kind: Kind
    reason: str
    provision: str
    count: int | None
    mean_rent: Figure | None
    rents: tuple[Classed, ...]


class Kept(Record):
    reason: str
    count: int | None


class Share(Record):
    label: str
    count: int | None
    population: Figure | None = None
    unweighted: Figure | None
    weighted: Figure | None


class MarginSummary(Record):
    name: str
    is_strata: bool
    groups: tuple[Share, ...]


class SampleSummary(Record):
    """`rent_edges` divide the classes in which `rents` counts the flats used, and each exclusion its own."""

    n_read: int
    n_used: int
    effective_size: Figure
    clusters: int | None
    mean_rent: Figure
    unweighted_mean_rent: Figure
    mean_area: Figure
    response_rate: Figure | None
    usable_rate: Figure | None
    rent_edges: tuple[Figure, ...]
    rents: tuple[Classed, ...]
    excluded: tuple[Excluded, ...]
    kept: tuple[Kept, ...]
    flagged: int | None
    unanswered: dict[str, int | None]
    imputed: dict[str, int | None]
    blanks: dict[str, int | None]
    weighted: bool
    margins: tuple[MarginSummary, ...]
    tenancies: tuple[Share, ...]
    largest_landlords: Share | None


def summarise(study: Study, survey: Survey, sample: Sample) -> SampleSummary:
    flats, weights = sample.flats, sample.flats.weights
    responses = len(survey) - sum(len(stage.rows) for stage in sample.stages if stage.kind == "duplicate")
    contacted = study.survey.contacted
    if contacted and contacted < responses:
        raise GuidebuilderError(f"survey.contacted is {contacted}, but there are {responses} responses. Correct it.")
    gaps = np.zeros(len(flats.features), dtype=int) if flats.imputed is None else flats.imputed.sum(axis=1)
    largest, edges = largest_landlords(study, survey, sample), rent_edges(flats.rent)
    return SampleSummary(
        n_read=len(survey),
        n_used=len(flats),
        clusters=None if flats.cluster is None else int(flats.cluster.max()) + 1,
        effective_size=effective_size(weights),
        mean_rent=flats.mean_rent,
        unweighted_mean_rent=flats.rent.mean(),
        mean_area=np.average(flats[study.survey.area], weights=weights),
        response_rate=responses / contacted if contacted else None,
        usable_rate=len(flats) / contacted if contacted else None,
        rent_edges=edges,
        rents=classed(flats.rent, edges),
        excluded=tuple(_excluded(stage, sample, edges) for stage in sample.stages),
        kept=tuple(
            Kept(reason=decision.reason, count=public_count(np.isin(rows, sample.rows).sum()))
            for decision, rows in zip(study.decisions, survey.decided, strict=True)
            if decision.action == "keep"
        ),
        flagged=public_count(sample.flagged.sum()),
        unanswered={name: public_count(rows.sum()) for name, rows in sorted(sample.unanswered.items())},
        imputed={f.name: public_count(count) for f, count in zip(flats.features, gaps, strict=True) if f.impute},
        blanks={
            name: public_count(rows[sample.rows].sum()) for name, rows in sorted(survey.blanks.items()) if rows.any()
        },
        weighted=bool(np.ptp(weights) > 1e-9),
        margins=tuple(_margin(margin, weights) for margin in sample.margins),
        tenancies=_tenancies(study, sample),
        largest_landlords=share(str(len(largest)), np.logical_or.reduce(largest), weights) if largest else None,
    )


def share(label: str, members: Mask, weights: Floats, population: float | None = None) -> Share:
    count = public_count(members.sum())
    return Share(
        label=label,
        count=count,
        population=population,
        unweighted=None if count is None else members.mean(),
        weighted=None if count is None else np.average(members, weights=weights),
    )


def _excluded(stage: Stage, sample: Sample, edges: tuple[float, ...]) -> Excluded:
    rents = sample.rent[stage.rows]
    rents = rents[np.isfinite(rents)]
    return Excluded(
        kind=stage.kind,
        reason=stage.reason,
        provision=stage.provision,
        count=public_count(len(stage.rows)),
        mean_rent=public_mean(rents),
        rents=classed(rents, edges),
    )


def _margin(margin: Margin, weights: Floats) -> MarginSummary:
    groups = (
        share(label, margin.group == index, weights, margin.population[index])
        for index, label in enumerate(margin.labels)
    )
    return MarginSummary(name=margin.name, is_strata=margin.is_strata, groups=tuple(groups))


def _tenancies(study: Study, sample: Sample) -> tuple[Share, ...]:
    """Lets that began in the six years, and older ones whose rent was changed in them."""
    if not study.survey.tenancy_start:
        return ()
    start, first = sample.values[study.survey.tenancy_start][sample.rows], lookback_days(study)[0]
    groups = {"new": start >= first, "changed": start < first, "unknown": np.isnan(start)}
    return tuple(share(name, rows, sample.flats.weights) for name, rows in groups.items() if rows.any())


def largest_landlords(study: Study, survey: Survey, sample: Sample) -> list[Mask]:
    """The flats of each of the largest landlords, the largest first, if it has enough to be reported."""
    if not study.survey.landlord:
        return []
    serials = survey.serials(study.survey.landlord)[sample.rows]
    # Ties go to whoever comes first in the sample's own order, which sorting the file does not change.
    keys, first, sizes = np.unique(serials, return_index=True, return_counts=True)
    ranked = [keys[at] for at in np.lexsort([first, -sizes]) if keys[at] and sizes[at] >= law.MIN_PUBLIC_FLATS]
    return [serials == key for key in ranked[:_LARGEST_LANDLORDS]]
