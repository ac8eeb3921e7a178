"""An update's results.json: the figures that its documentation prints, and its legal checklist."""

from collections.abc import Collection, Iterator
from datetime import date
from typing import Literal

from guidebuilder import law
from guidebuilder.editions.market import Market
from guidebuilder.editions.settings import SampleSettings, UpdateSettings
from guidebuilder.evidence.checklist import Duty, none_removed_as_unusual, recognition
from guidebuilder.guide import Guide
from guidebuilder.records import Figure, Record
from guidebuilder.sample.summary import SampleSummary
from guidebuilder.study import Study

SAME_FOR_PUBLICATION = "§ 558d Abs. 2 Satz 5 BGB"


class UpdateResults(Record):
    """`sample` and `market` are there if the update rests on a sample."""

    format: Literal[1]
    synthetic: bool
    factor: Figure
    sample: SampleSummary | None
    market: Market | None
    checklist: tuple[Duty, ...]


def duties(previous: Guide, guide: Guide, settings: UpdateSettings, declared: Collection[str]) -> Iterator[Duty]:
    """Those of every update. `declared` has the places for which the office wrote a text."""
    publication, earlier = settings.publication, settings.previous_published
    yield _in_time("two-years", law.UPDATE_MONTHS, guide.reference_date, previous.reference_date)
    for key, rule, day in (
        ("published", law.UPDATE_MONTHS, publication.published),
        ("four-years", law.REBUILD_MONTHS, publication.valid_until),
    ):
        yield _in_time(key, rule._replace(source=SAME_FOR_PUBLICATION), day, earlier)
    yield _in_time("nine-months", law.PUBLICATION_MONTHS, publication.published, guide.reference_date)
    yield recognition(publication.recognition)
    if settings.index:
        yield Duty.stated("index", "§ 558d Abs. 2 Satz 2 BGB, § 22 MsV", settings.index.source)
    yield _declaration("personal-data", "§ 20 Abs. 3 MsV", declared)
    yield _declaration("online", "§ 21 Abs. 1 MsV", declared)


def sample_duties(
    guide: Guide,
    settings: SampleSettings,
    study: Study,
    sample: SampleSummary,
    market: Market,
    declared: Collection[str],
) -> Iterator[Duty]:
    survey = study.survey
    yield Duty.stated("simplification", "§ 23 Abs. 1, 3 MsV", settings.simplification_reason)
    if guide.form != "table" and sample.n_used >= law.required_flats(study.guide.dwellings)[1]:
        yield Duty.computed("size", law.SAMPLE_FLATS.source, True)
    else:
        yield Duty.stated("size", "§ 23 Abs. 2, 3 MsV", settings.size_reason)
    for place, provision, shown in (
        ("six-years", law.LOOKBACK_YEARS.source, survey.tenancy_start or survey.last_change),
        ("price-bound", law.PRICE_BOUND, survey.price_bound),
        ("survey", "§ 8 Abs. 1, § 9 Abs. 1, 4 MsV", False),
        ("frame", "§ 8 Abs. 4 MsV", False),
        ("nonresponse", "§ 10 Abs. 2 MsV", False),
        ("outliers", law.OUTLIERS, none_removed_as_unusual(sample)),
    ):
        yield Duty.computed(place, provision, True) if shown else _declaration(place, provision, declared)
    yield Duty.computed("response", "§ 10 Abs. 2 MsV", True if survey.contacted else None)
    yield Duty.computed("groups", None, not any(group.differs for group in market.groups) if market.groups else None)


def _in_time(key: str, rule: law.Rule[int], day: date | None, start: date | None) -> Duty:
    return Duty.computed(key, rule.source, day <= law.months_after(start, rule.value) if day and start else None)


def _declaration(place: str, provision: str, declared: Collection[str]) -> Duty:
    return Duty.stated(place, provision, place in declared, declaration=place)
