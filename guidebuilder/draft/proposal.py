"""Chooses the rent, the area, the features and the other roles among a survey's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats, Mask
from guidebuilder.draft.profile import Profile
from guidebuilder.errors import GuidebuilderError, quoted, suggestion
from guidebuilder.sample.slips import is_year
from guidebuilder.spelling import fold

_RENT = r"miete|rent|^nm|kalt"
_AREA = r"fl(ä|ae)che|^wfl|size|area|gr(ö|oe)sse|^qm$|^m[²2]$"
_MONEY = _RENT + r"|kosten|kaution|preis|price|cost|deposit|€|\beuro?\b|zuschlag|vorauszahlung"
_CODE = r"\b(id|nr|no|nummer|plz)\b|nummer|bezirk|district|postleitzahl|\bcode\b|schl(ü|ue)ssel"
_EXTRA_LEGAL = (
    r"vermieter|landlord|mietdauer|wohndauer|tenan|einzug|schicht|strat|einkommen|income|haushalt|"
    r"mietart|nutzung|befragung|national|staatsang|herkunft|geschlecht|religion|beruf|\balter\b|personen"
)
_ROLES = {
    "landlord": (r"^(vermieter|landlord)$|(vermieter|landlord).?(id|nr|nummer|key|code|name)", ("number", "text")),
    "building": (r"(geb(ä|ae)ude|building).?(id|nr|nummer|key|code)", ("number", "text")),
    "id": (
        r"^(id|nr\.?|lfd.*|.*(fragebogen|kennung|fall.?(nr|id|nummer)|respon.*id).*)$",
        ("number", "text"),
    ),
    "last_change": (r"(ä|ae)nderung|erh(ö|oe)hung|anpassung|change|increase", ("date",)),
    "tenancy_start": (r"beginn|start|einzug|vertrag|seit", ("date",)),
    "price_bound": (r"bindung|gebunden|sozial|gef(ö|oe)rdert|subsid|price.?bound", ("flag",)),
    "weight": (r"gewicht|weight|hochrechnung", ("number",)),
}
_PLENTY = 20_000  # rows, to see whether a column restates the rent
_MOST_LEVELS = 12
_MOST_NUMBERED_LEVELS = 8


@dataclass
class Proposal:
    rent: Profile
    area: Profile
    roles: dict[str, Profile] = field(default_factory=dict)
    features: list[tuple[Profile, str]] = field(default_factory=list)
    left_out: list[tuple[Profile, str]] = field(default_factory=list)
    exclusive: list[list[Profile]] = field(default_factory=list)

    @property
    def monthly(self) -> bool:
        return self.rent.median > 60


def propose(columns: Sequence[Profile], rent: str | None, area: str | None) -> Proposal:
    proposal = Proposal(*_rent_and_area(columns, rent, area))
    others = [column for column in columns if column is not proposal.rent and column is not proposal.area]
    for role, (pattern, kinds) in _ROLES.items():
        fewest = 10 if role in ("landlord", "building") else 1  # with fewer, it holds their kind
        if found := next((c for c in others if c.kind in kinds and c.named(pattern) and len(c.counts) >= fewest), None):
            proposal.roles[role] = found
            others = [column for column in others if column is not found]

    size = proposal.area.values
    with np.errstate(all="ignore"):
        per_m2 = proposal.rent.values / size if proposal.monthly else proposal.rent.values
    usable = (per_m2 > 0) & (size > 0) & np.isfinite(per_m2)
    proposal.features.append((proposal.area, "spline"))
    design = np.column_stack([np.ones(len(size)), size])
    for column in others:
        if objection := _objection(column) or _restates_rent(column, per_m2, size, usable):
            proposal.left_out.append((column, objection))
            continue
        kind = _feature_kind(column)
        wider = np.column_stack([design, _encoded(column, kind == "category")])
        complete = wider[usable & ~np.isnan(wider).any(axis=1)]
        width = wider.shape[1]
        if len(complete) < 5 * width or np.linalg.matrix_rank(complete.T @ complete, rtol=1e-13) < width:
            proposal.left_out.append((column, "follows from the features above, or leaves too few flats"))
        else:
            proposal.features.append((column, kind))
            design = wider
    proposal.exclusive = _exclusive([column for column, kind in proposal.features if kind == "flag"])
    return proposal


def _rent_and_area(columns: Sequence[Profile], rent: str | None, area: str | None) -> tuple[Profile, Profile]:
    numbers = [column for column in columns if column.kind == "number"]
    varied = [column for column in numbers if len(column.counts) > 5 and not column.named(_CODE)]
    areas = _stated(area, numbers) or [c for c in varied if 25 <= c.median <= 160 and not c.named(_MONEY)]
    rents = _stated(rent, numbers) or [
        c for c in varied if (2 <= c.median <= 40 or 150 <= c.median <= 3000) and not is_year(c.answers)
    ]

    def merit(pair: tuple[Profile, Profile]) -> tuple[float, ...]:
        paid, size = pair
        words = (
            paid.named(_RENT)
            + paid.named("netto|kalt")
            - paid.named("brutto|warm|gesamt|stellplatz|garage|vor|alt\\b(?<!kalt)")
        )
        return words, size.named(_AREA) + size.named("wohn"), _correlation(paid.values, size.values)

    pairs = [(paid, size) for paid in rents for size in areas if paid is not size]
    best = max(pairs, key=merit, default=None)
    # Without a telling header, only a monthly rent gives itself away, by rising with the area.
    if best is None or not (rent or best[0].named(_RENT) or (best[0].median > 60 and merit(best)[2] > 0.4)):
        raise GuidebuilderError(
            "It is not clear which columns hold the rent and the floor area. Name them: --rent COLUMN --area "
            f"COLUMN. {suggestion('', (column.header for column in numbers))}"
        )
    return best


def _stated(header: str | None, numbers: Sequence[Profile]) -> list[Profile]:
    found = [column for column in numbers if header and fold(column.header) == fold(header)]
    if header and not found:
        hint = suggestion(header, (column.header for column in numbers))
        raise GuidebuilderError(f"The survey has no column of numbers called {quoted(header)}. {hint}")
    return found


def _correlation(a: Floats, b: Floats) -> float:
    both = ~np.isnan(a + b)
    ranks = [values[both].argsort().argsort() for values in (a, b)]
    return float(np.corrcoef(ranks[0], ranks[1])[0, 1]) if both.sum() > 2 else 0.0


def _feature_kind(column: Profile) -> str:
    if column.kind != "number":
        return "flag" if column.kind == "flag" else "category"
    if is_year(column.answers):
        return "spline"
    few = len(column.counts) <= _MOST_NUMBERED_LEVELS and min(column.counts.values()) >= law.MIN_PUBLIC_FLATS
    return "category" if few and _whole(column) else "linear"


def _whole(column: Profile) -> bool:
    return bool((column.answers % 1 == 0).all())


def _objection(column: Profile) -> str | None:
    if column.personal:
        return column.personal
    if len(column.counts) < 2:
        return "has the same answer throughout"
    if column.kind == "date":
        return "holds dates"
    if column.named(_EXTRA_LEGAL):
        return "seems to be about the parties or the tenancy, which may not be priced (§ 2 MsV)"
    if column.kind != "flag" and column.named(_MONEY):
        return "seems to be the rent again, or another amount of money"
    if len(column.answers) < 0.8 * len(column.values):
        return "is unanswered in over a fifth of the rows"
    if column.kind == "number":
        coded = column.named(_CODE) or (_whole(column) and len(column.counts) > _MOST_NUMBERED_LEVELS)
        if coded and not is_year(column.answers):
            return "may hold codes, such as districts, rather than amounts"
        rare = len(column.answers) - max(column.counts.values()) < law.MIN_PUBLIC_FLATS
    elif len(column.counts) > _MOST_LEVELS:
        return f"has {len(column.counts)} different answers; group them with a look-up or recode"
    else:
        rarest = min(column.counts, key=column.counts.__getitem__)
        rare = column.counts[rarest] < law.MIN_PUBLIC_FLATS
        if rare and column.levels:
            answer = quoted([*column.levels][int(rarest)])
            return f"has {answer} in fewer than {law.MIN_PUBLIC_FLATS} rows; correct that answer, or recode it"
    return f"has an answer given by fewer than {law.MIN_PUBLIC_FLATS} flats" if rare else None


def _encoded(column: Profile, as_levels: bool) -> Floats:
    if not as_levels:
        return (column.values[:, None] - float(column.answers.mean())) / float(column.answers.std())
    return np.where(np.isnan(column.values)[:, None], np.nan, np.equal.outer(column.values, list(column.counts)[1:]))


def _restates_rent(column: Profile, per_m2: Floats, area: Floats, usable: Mask) -> str | None:
    """No real feature explains half of what the area leaves open, or sorts the rents without overlap."""
    rows = np.flatnonzero(usable & ~np.isnan(column.values))
    if len(rows) < 10 or (column.kind == "number" and is_year(column.answers) and _whole(column)):
        return None
    rows = rows[:: -(-len(rows) // _PLENTY)]
    values, size, target = column.values[rows], area[rows], per_m2[rows]
    if len(column.counts) <= _MOST_LEVELS:
        own = _encoded(column, as_levels=True)[rows]
        for rents in (target, target * size):
            ranges = np.array(sorted((rents[values == v].min(), rents[values == v].max()) for v in np.unique(values)))
            if len(ranges) > 1 and (ranges[1:, 0] >= ranges[:-1, 1]).all():
                return "restates the rent"
    else:
        own = np.column_stack([_scores(values), _scores(values / size)])
    by_area = np.vander(_scores(size), 4)
    before, after = (_unexplained(_scores(target), known) for known in (by_area, np.column_stack([by_area, own])))
    return "restates the rent" if after < before / 2 else None


def _scores(values: Floats) -> Floats:
    """Ranks, so that a slip or a logarithm changes nothing."""
    return np.searchsorted(np.sort(values), values) / len(values) - 0.5


def _unexplained(target: Floats, known: Floats) -> float:
    return float(np.square(target - known @ np.linalg.lstsq(known, target, rcond=None)[0]).sum())


def _exclusive(flags: Sequence[Profile]) -> list[list[Profile]]:
    """Groups of flags that are never set together, although chance alone would have done so ten times."""
    apart = {
        frozenset((a.header, b.header))
        for a, b in combinations(flags, 2)
        if not np.nansum(a.values * b.values) and a.answers.mean() * b.answers.sum() >= 10
    }
    groups: list[list[Profile]] = []
    for flag in flags:
        joinable = [g for g in groups if all(frozenset((flag.header, other.header)) in apart for other in g)]
        for group in joinable:
            group.append(flag)
        groups.append([flag])
    headers = [{flag.header for flag in group} for group in groups]
    return [
        g for g, own in zip(groups, headers, strict=True) if len(g) > 1 and not any(own < other for other in headers)
    ]
