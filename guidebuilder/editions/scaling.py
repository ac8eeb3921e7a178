"""From a guide to its update: euros are multiplied and rounded once, and all else stays."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple, Self

from guidebuilder import law
from guidebuilder.editions.market import Market
from guidebuilder.editions.settings import UpdateSettings
from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide import Guide, Table
from guidebuilder.guide.format import Update
from guidebuilder.guide.rounding import cents, rounded

FACTOR_DECIMALS = 6


class Ratio(NamedTuple):
    """Kept as a fraction, so that no rounded factor moves a cent."""

    new: Decimal
    old: Decimal = Decimal(1)

    @classmethod
    def of(cls, settings: UpdateSettings, market: Market | None) -> Self:
        if settings.index:
            return cls(settings.index.new.value, settings.index.old.value)
        if market is None:
            raise GuidebuilderError("The results lack the factor from the sample.")
        return cls(market.factor)

    def times(self, amount: Decimal) -> Decimal:
        return amount * self.new / self.old

    @property
    def factor(self) -> Decimal:
        return rounded(self.times(Decimal(1)), FACTOR_DECIMALS)


def date_problems(previous: Guide, settings: UpdateSettings, reference_date: date) -> Iterator[str]:
    surveyed, rebuild = previous.reference_date, law.REBUILD_MONTHS
    if reference_date <= surveyed:
        yield f"the new reference date, {reference_date}, must lie after the guide's, {surveyed}."
    if reference_date >= (due := law.months_after(surveyed, rebuild.value)):
        yield (
            f"the guide cannot be adjusted to {reference_date}: as of {due}, four years after its survey, it has to "
            f"be built anew ({rebuild.source})."
        )
    yield from settings.publication.too_early(reference_date)
    if (start := settings.publication.valid_from) and start < reference_date:
        yield "publication.valid_from is before the new reference date. Correct one of them."
    earlier, published = settings.previous_published, settings.publication.published
    if earlier and not surveyed <= earlier < (published or date.max):
        yield f"previous_published must lie between the guide's reference date, {surveyed}, and the new publication."


def updated(previous: Guide, settings: UpdateSettings, reference_date: date, ratio: Ratio, synthetic: bool) -> Guide:
    def scaled(table: Table) -> Table:
        values = tuple(tuple(None if v is None else cents(ratio.times(v)) for v in row) for row in table.values)
        return table.model_copy(update={"values": values}) if table.in_euros else table

    method: Literal["index", "sample"] = "index" if settings.index else "sample"
    record = Update(survey_date=previous.reference_date, method=method, factor=ratio.factor, previous=previous.digest)
    span = previous.span
    changes = {
        "title": settings.title or "",
        "reference_date": reference_date,
        "valid_from": settings.publication.valid_from,
        "valid_until": settings.publication.valid_until,
        "update": record,
        "synthetic": synthetic,
        "base": scaled(previous.base),
        "surcharges": tuple(map(scaled, previous.surcharges)),
        "span": span.model_copy(update={"lower": scaled(span.lower), "upper": scaled(span.upper)}),
    }
    return Guide.from_json(previous.model_copy(update=changes).to_json(), "the updated guide")
