"""What hangs on each disputed fact, whichever way the court decides the others.

Trying every combination is exact, but doubles with each fact. So facts that meet in a table or exclude each other
form a group, and a group's combinations that lead to the same table values are tried as one. That stays exact.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain, product
from typing import NamedTuple

from guidebuilder.casework.facts import Answers, Fact, contradictions, version_of
from guidebuilder.casework.rent import table_values
from guidebuilder.errors import GuidebuilderError, listing
from guidebuilder.guide import Guide
from guidebuilder.guide.rounding import Money
from guidebuilder.records import Record

MAX_GROUP = 14
MAX_TRIALS = 2**15


class Outcome(NamedTuple):
    """Each is None where the guide has no value; `limit` also where the case has no legal limit."""

    rent: tuple[Decimal, Decimal] | None = None  # per m² and per month
    span: tuple[Decimal, Decimal] | None = None
    limit: Decimal | None = None


class Swing(Record):
    """The monthly rent with the landlord's answer to one fact, and with the tenant's."""

    landlord: Money
    tenant: Money
    difference: Money


class Stake(Record):
    """One fact's swing with all else as one party has it, or None where that mixture cannot be or has no value.

    Each `changes_…` says whether the fact matters in any combination of the others. It is None if MAX_TRIALS
    combinations showed neither, or if there is no limit.
    """

    name: str
    label: str
    in_landlords_version: Swing | None
    in_tenants_version: Swing | None
    changes_rent: bool | None
    changes_span: bool | None
    changes_limit: bool | None


class _Group(NamedTuple):
    """`states` has answers for each distinct set of table values. `flips` are the pairs that one fact joins."""

    states: list[Answers]
    flips: dict[str, set[tuple[int, int]]]


class _TooManyError(Exception):
    pass


def stakes(
    guide: Guide, facts: tuple[Fact, ...], outcome: Callable[[Answers], Outcome], changes: Sequence[Answers] = ()
) -> tuple[Stake, ...]:
    """`changes` are those that `outcome` makes to the answers for a further calculation of its own."""
    versions = version_of(facts, "landlord"), version_of(facts, "tenant")
    disputed = [fact for fact in facts if fact.status == "disputed"]
    linked = _linked(guide, [fact.name for fact in disputed if fact.priced])
    groups = [_group(guide, names, versions, changes) for names in linked]
    known: dict[tuple[int, ...], Outcome] = {}

    def tried(states: tuple[int, ...]) -> Outcome:
        if states not in known:
            if len(known) >= MAX_TRIALS:
                raise _TooManyError
            mixed = chain.from_iterable(group.states[at].items() for group, at in zip(groups, states, strict=True))
            known[states] = outcome(versions[0] | dict(mixed))
        return known[states]

    def pairs(name: str) -> Iterator[tuple[Outcome, Outcome]]:
        for at, group in enumerate(groups):
            others = [range(len(other.states)) for other in groups if other is not group]
            for flip in group.flips.get(name, ()):
                for rest in product(*others):
                    first, second = (tried((*rest[:at], state, *rest[at:])) for state in flip)
                    yield first, second

    def flipped(fact: Fact, version: Answers) -> list[Outcome]:
        pair = [version | {fact.name: answer} for answer in (fact.landlord, fact.tenant)]
        return [] if any(contradictions(guide, answers) for answers in pair) else list(map(outcome, pair))

    def matters(name: str, part: str) -> bool | None:
        with suppress(_TooManyError):
            every = chain(filter(None, ends[name]), pairs(name))
            return any(getattr(first, part) != getattr(second, part) for first, second in every)
        return None

    ends = {fact.name: [flipped(fact, version) for version in versions] for fact in disputed}
    # The rent comes first, as the trials may run out.
    parts = ["rent", "span", *["limit"] * any(outcome(version).limit is not None for version in versions)]
    found = {(name, part): matters(name, part) for part in parts for name in ends}
    return tuple(
        Stake(
            name=fact.name,
            label=fact.label,
            in_landlords_version=_swing(ends[fact.name][0]),
            in_tenants_version=_swing(ends[fact.name][1]),
            changes_rent=found[fact.name, "rent"],
            changes_span=found[fact.name, "span"],
            changes_limit=found.get((fact.name, "limit")),
        )
        for fact in disputed
    )


def _swing(pair: Sequence[Outcome]) -> Swing | None:
    if len(rents := [outcome.rent[1] for outcome in pair if outcome.rent]) < 2:
        return None
    return Swing(landlord=rents[0], tenant=rents[1], difference=rents[0] - rents[1])


def _linked(guide: Guide, names: Sequence[str]) -> list[list[str]]:
    groups = [{name} for name in names]
    for together in (*map(guide.asked_by, guide.all_tables), *guide.exclusive):
        if met := [group for group in groups if not group.isdisjoint(together)]:
            groups = [*(group for group in groups if group not in met), set[str]().union(*met)]
    return [[name for name in names if name in group] for group in groups]


def _group(guide: Guide, names: list[str], versions: Sequence[Answers], changes: Sequence[Answers]) -> _Group:
    if len(names) > MAX_GROUP:
        raise GuidebuilderError(
            f"The disputed facts {listing(names)} all hang together, which is more than the limit of {MAX_GROUP}. "
            "Move those that you could establish to facts.seen."
        )
    tables = [table for table in guide.all_tables if not set(names).isdisjoint(guide.asked_by(table))]
    numbers: dict[Hashable, int] = {}
    states: list[Answers] = []
    state_of: dict[tuple[int, ...], int] = {}
    for sides in product((0, 1), repeat=len(names)):
        chosen = {name: versions[side][name] for name, side in zip(names, sides, strict=True)}
        if not contradictions(guide, answers := versions[0] | chosen):
            values = (table_values(guide, answers | change, tables) for change in ({}, *changes))
            state_of[sides] = numbers.setdefault((answers[guide.area], *values), len(numbers))
            states += [chosen] * (len(numbers) - len(states))
    return _Group(states, {name: _flips(state_of, at) for at, name in enumerate(names)})


def _flips(state_of: Mapping[tuple[int, ...], int], at: int) -> set[tuple[int, int]]:
    after = ((state, state_of.get((*sides[:at], 1, *sides[at + 1 :]), state)) for sides, state in state_of.items())
    return {(first, second) for first, second in after if first != second}
