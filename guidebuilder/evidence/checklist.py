"""One row for each duty that applies. The wording has each duty's text under its key."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, Self

from guidebuilder import law
from guidebuilder.evidence.effects import ModelSummary
from guidebuilder.evidence.groups import Bias
from guidebuilder.evidence.tables import TableSummary
from guidebuilder.evidence.validation import Coverage, HeldOut
from guidebuilder.guide import Guide
from guidebuilder.records import Record
from guidebuilder.sample.summary import SampleSummary
from guidebuilder.study import Study
from guidebuilder.study.publication import Recognition

Status = Literal["met", "not_met", "declared", "missing"]

# Ours: how far a weighted share, or a group's coverage by the span, may be from its target.
SHARE_WITHIN, COVERAGE_WITHIN = 0.02, 0.1
_MOST = 0.5  # a feature leaves the span if most of its flats do
_PRICED_IN_LAW = ("size", "condition", "fittings", "energy")


class Duty(Record):
    """ "met" and "not_met" are computed. "declared" is the office's word, and "missing" the lack of it.

    Without a `provision`, the duty is a standard of our own. `declaration` is the place of the text that decides it.
    `names` are the features that the finding is about.
    """

    key: str
    provision: str | None
    status: Status
    declaration: str | None = None
    names: tuple[str, ...] = ()

    @classmethod
    def computed(cls, key: str, provision: str | None, holds: bool | None = True, **more: Any) -> Self:
        """`holds` is None where the office has not given what it takes to decide."""
        return cls(
            key=key, provision=provision, status="missing" if holds is None else "met" if holds else "not_met", **more
        )

    @classmethod
    def stated(cls, key: str, provision: str, given: object, **more: Any) -> Self:
        return cls(key=key, provision=provision, status="declared" if given else "missing", **more)


def recognition(parties: Recognition) -> Duty:
    if parties.given and not parties.suffices:
        return Duty.computed("recognition", law.RECOGNITION, False)
    return Duty.stated("recognition", law.RECOGNITION, parties.given)


def none_removed_as_unusual(sample: SampleSummary) -> bool:
    return all(stage.count == 0 for stage in sample.excluded if stage.kind in ("outlier", "decision", "plausibility"))


def insignificant(study: Study, model: ModelSummary, among: Collection[str]) -> tuple[str, ...]:
    """A feature whose interaction is significant matters, whatever its effect at the reference level."""
    level = study.model.significance
    strong = {feature for name, p in model.p_values.items() if p < level for feature in name.split(":")}
    weak = (name for name, p in model.p_values.items() if p >= level and name not in strong)
    return tuple(name for name in weak if all(feature in among for feature in name.split(":")))


def uneven_groups(study: Study, validation: HeldOut) -> tuple[Coverage, ...]:
    """The worst first."""
    aimed_at = 1 - 2 * float(Fraction(study.tables.span_trim))
    gaps = {g: round(abs(g.coverage - aimed_at), 9) for g in validation.groups if g.count >= law.CELL_FLATS.value}
    return tuple(group for group in sorted(gaps, key=lambda group: -gaps[group]) if gaps[group] > COVERAGE_WITHIN)


def _share_gaps(sample: SampleSummary, kind: str) -> dict[str, float]:
    pairs = {m.name: [(getattr(g, kind), g.population) for g in m.groups] for m in sample.margins if not m.is_strata}
    return {name: max((round(abs(a - b), 9) for a, b in own if a and b), default=0) for name, own in pairs.items()}


def largest_share_gap(sample: SampleSummary, kind: Literal["weighted", "unweighted"] = "weighted") -> float:
    return max(_share_gaps(sample, kind).values(), default=0)


def location_features(study: Study, guide: Guide) -> tuple[str | None, list[str]]:
    """The zoning, which is the first category of location, and the guide's other features of location."""
    located = [name for name, f in study.features.items() if f.legal == "location" and name in guide.questions]
    zoning = next((name for name in located if study.levels(name)), None)
    return zoning, [name for name in located if name != zoning]


@dataclass(frozen=True)
class Checklist:
    """`declared` has the places for which the office wrote a text."""

    study: Study
    declared: Collection[str]
    guide: Guide
    sample: SampleSummary
    model: ModelSummary
    tables: TableSummary
    bias: tuple[Bias, ...]
    validation: HeldOut

    def duties(self) -> tuple[Duty, ...]:
        ordinance = [*self._sampling(), *self._method(), *self._content(), *self._location(), *self._documents()]
        found = {duty.status for duty in ordinance}
        # Never "met": much of it rests on the office's word.
        whole: Status = "not_met" if "not_met" in found else "missing" if "missing" in found else "declared"
        return (
            *self._civil_code(),
            Duty(key="ordinance", provision="§ 6 MsV", status=whole),
            *ordinance,
            self._declaration("deletion", "Art. 238 §§ 1, 3 EGBGB"),
            *self._own_standards(),
        )

    def _declaration(self, key: str, provision: str, computed: object = False, stated: object = False) -> Duty:
        """Met where the data show it, and otherwise up to the office, in its settings or else in a text."""
        if stated:
            return Duty.stated(key, provision, True)
        return (
            Duty.computed(key, provision)
            if computed
            else Duty.stated(key, provision, key in self.declared, declaration=key)
        )

    def _civil_code(self) -> Iterator[Duty]:
        study, survey, publication = self.study, self.study.survey, self.study.publication
        special = any("549" in (rule.provision or "") for rule in study.exclude)
        yield self._declaration("six-years", law.LOOKBACK_YEARS.source, survey.tenancy_start or survey.last_change)
        yield self._declaration("price-bound", law.PRICE_BOUND, survey.price_bound)
        # Whether the office's rules catch all such tenancies is its own word.
        yield self._declaration("special-lets", "§ 549 Abs. 2, 3 BGB", stated=special)
        untagged = tuple(name for name, feature in study.features.items() if not feature.legal)
        yield Duty.stated("legal-features", "§ 558 Abs. 2 Satz 1 BGB", not untagged, names=untagged)
        if publication.inhabitants is None or publication.inhabitants > law.COMPULSORY_ABOVE.value:
            yield Duty.stated("compulsory", law.COMPULSORY_ABOVE.source, publication.inhabitants)
        yield recognition(publication.recognition)
        published, until = publication.published, publication.valid_until
        for key, rule in (("update", law.UPDATE_MONTHS), ("rebuild", law.REBUILD_MONTHS)):
            in_time = until <= law.months_after(published, rule.value) if published and until else None
            yield Duty.computed(key, rule.source, in_time)

    def _sampling(self) -> Iterator[Duty]:
        study, weights = self.study, self.study.weights
        yield Duty.computed("method", "§ 7 MsV")
        yield self._declaration("survey", "§ 8 Abs. 1, § 9 Abs. 1, 4 MsV")
        if weights.groups or study.lookups or "secondary-data" in self.declared:
            yield self._declaration("secondary-data", "§ 8 Abs. 2 MsV")
        yield Duty.computed("thin", "§ 8 Abs. 3 MsV")
        yield self._declaration("frame", "§ 8 Abs. 4 MsV")
        yield self._declaration("inclusion", "§ 9 Abs. 1, 2 MsV", weights.strata)
        if weights.margins:
            off = tuple(name for name, gap in _share_gaps(self.sample, "weighted").items() if gap > SHARE_WITHIN)
            yield Duty.computed("shares", "§ 9 Abs. 3, 4 MsV", not off, names=off)
        else:
            yield self._declaration("shares", "§ 9 Abs. 3, 4 MsV")
        yield self._declaration("duplicates", law.CLEANING, study.survey.id)
        yield Duty.computed("response", "§ 10 Abs. 2 MsV", True if study.survey.contacted else None)
        yield self._declaration("nonresponse", "§ 10 Abs. 2 MsV")
        if self.guide.form == "table":
            yield Duty.computed("cell-size", law.CELL_FLATS.source, not self.tables.thin_base_cells)
        else:
            least, most = law.required_flats(study.guide.dwellings)
            enough = True if self.sample.n_used >= most else False if self.sample.n_used < least else None
            yield Duty.computed("sample-size", law.SAMPLE_FLATS.source, enough)

    def _method(self) -> Iterator[Duty]:
        yield Duty.stated("net-rent", "§ 12 Abs. 1 MsV", True)
        yield self._declaration("outliers", law.OUTLIERS, none_removed_as_unusual(self.sample))
        yield Duty.computed("preparation", "§ 12 Abs. 3 MsV")
        if self.guide.form == "table":
            yield Duty.computed("cells", "§ 13 MsV")
            yield Duty.computed("span", "§ 15 MsV")
            leaving = [g for g in self.validation.groups if g.feature in self.guide.unpriced and g.coverage < _MOST]
            yield self._declaration("placement", "§ 15 MsV", not leaving and "placement" not in self.declared)
            return
        yield Duty.computed("tests", "§ 14 Abs. 1 MsV")
        yield Duty.computed("validation", "§ 14 Abs. 2 MsV")
        yield Duty.computed("calculation", "§ 16 Abs. 1, 4 MsV")
        yield Duty.computed("span", law.SPAN_TRIM.source)

    def _content(self) -> Iterator[Duty]:
        undefined = tuple(name for name, question in self.guide.questions.items() if not question.definition)
        provision = "§ 20 Abs. 1 MsV" if self.guide.form == "table" else "§ 16 Abs. 2 MsV"
        yield Duty.stated("definitions", provision, not undefined, names=undefined)
        yield self._declaration("dwellings", "§ 17 MsV")
        # A feature need not be shown if it was tested and has no effect, or if the selection dropped it.
        level = self.study.model.significance
        left_out = {name for name in self.guide.unpriced if self.model.p_values.get(name, 1) < level}
        tags = {feature.legal for name, feature in self.study.features.items() if name not in left_out} | {"size"}
        lacking = tuple(kind for kind in _PRICED_IN_LAW if kind not in tags)
        yield Duty.computed("kinds", "§ 18 MsV", None if lacking and None in tags else not lacking, names=lacking)
        yield self._declaration("double-counting", "§ 18 MsV")

    def _location(self) -> Iterator[Duty]:
        zoning, others = location_features(self.study, self.guide)
        if zoning:
            matters = self.model.p_values.get(zoning, 1) < self.study.model.significance
            yield Duty.computed("zones", "§ 19 Abs. 1 MsV", matters, names=(zoning,))
        yield self._declaration("zoning", "§ 19 Abs. 2, 5 MsV" if zoning or others else "§ 19 Abs. 1 MsV")
        if zoning or others:
            yield self._declaration("zone-map", "§ 19 Abs. 3 MsV", stated=self.study.publication.directory)
        if zoning and others:
            yield self._declaration("location-surcharges", "§ 19 Abs. 4 MsV")

    def _documents(self) -> Iterator[Duty]:
        published, months = self.study.publication.published, law.PUBLICATION_MONTHS
        yield Duty.computed("documentation", "§ 20 Abs. 1, 2 MsV")
        yield self._declaration("personal-data", "§ 20 Abs. 3 MsV")
        yield self._declaration("online", "§ 21 Abs. 1 MsV")
        deadline = law.months_after(self.guide.reference_date, months.value)
        yield Duty.computed("publication", months.source, published <= deadline if published else None)

    def _own_standards(self) -> Iterator[Duty]:
        weak = insignificant(self.study, self.model, self.guide.questions)
        yield Duty.computed("significance", None, not weak, names=weak)
        yield Duty.computed("bias", None, not any(group.significant for group in self.bias))
        yield Duty.computed("coverage", None, not uneven_groups(self.study, self.validation))
