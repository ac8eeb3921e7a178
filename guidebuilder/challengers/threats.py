"""Which wrong answers an attack may give. That depends on the sample and the study, and not on the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.challengers.forest import Ranges
from guidebuilder.challengers.subjects import GRID_STEPS
from guidebuilder.errors import GuidebuilderError, listing
from guidebuilder.model.flats import Flats
from guidebuilder.sample.plan import holds_years
from guidebuilder.study import Study

_MOST_PATTERNS = 4096


@dataclass(frozen=True)
class Corruptions:
    """Wrong answers to one feature: a row per corruption, a column per flat.

    The first `shared` rows each apply to all flats alike. `allowed` marks the entries that a flat can really be given,
    and `plausible` those that an honest mistake would produce.
    """

    values: Floats
    shared: int
    allowed: Mask
    plausible: Mask


@dataclass(frozen=True)
class Threat:
    """`error` is a plausible one: an amount, a share if `relative`, or a number of steps along `ranks`."""

    row: int
    ends: tuple[float, float]
    rivals: tuple[int, ...]
    error: float
    relative: bool
    ranks: Indices

    def corruptions(self, flats: Flats) -> Corruptions:
        feature, truth = flats.features[self.row], flats.answers[self.row]
        if feature.kind == "flag":
            free = (flats.answers[list(self.rivals)].sum(axis=0) == 0)[None]
            return Corruptions(1 - truth[None], 1, free, free & (self.error > 0))
        if feature.kind == "category":
            levels = np.repeat(np.arange(feature.choices, dtype=np.float64)[:, None], len(flats), axis=1)
            distance = np.abs(self.ranks[:, None] - self.ranks[truth.astype(np.intp)])
            return Corruptions(levels, len(levels), distance > 0, (distance > 0) & (distance <= self.error))
        steps = np.arange(-GRID_STEPS, GRID_STEPS + 1)[:, None] * (self.ends[1] - self.ends[0]) / GRID_STEPS
        error = self.error * (np.abs(truth) if self.relative else 1)
        values = np.clip(np.vstack([truth + steps, truth - error, truth + error]), *self.ends)
        everywhere = np.ones(values.shape, dtype=bool)
        return Corruptions(values, len(steps), everywhere, everywhere & (np.arange(len(values)) >= len(steps))[:, None])


@dataclass(frozen=True)
class Block:
    """Threats, by position, that are chosen together. For rival flags, `patterns` are the sets that may be set."""

    members: tuple[int, ...]
    patterns: Mask | None = None


@dataclass(frozen=True)
class Threats:
    """Numbers range over the whole sample, whichever part of it is attacked. `area` is a row of the answers."""

    each: tuple[Threat, ...]
    blocks: tuple[Block, ...]
    area: int

    @classmethod
    def of(cls, study: Study, flats: Flats) -> Self:
        names = [feature.name for feature in flats.features if feature.role == "legal"]
        rivals = {
            name: {other for group in study.model.exclusive if name in group for other in group} - {name}
            for name in names
        }
        each = tuple(_threat(study, flats, name, sorted(rivals[name])) for name in names)
        return cls(each, tuple(_blocks(names, rivals)), flats.position(study.survey.area))

    def ranges(self, flats: Flats) -> Ranges:
        return {threat.row: threat.ends for threat in self.each if flats.features[threat.row].is_number}


def plausible_error(study: Study, flats: Flats, name: str) -> tuple[float, bool]:
    """Its size, and whether that is a share of the true value."""
    default = 10 if holds_years(study, flats, name) else "10%" if flats.feature(name).is_number else 1
    stated = study.benchmark.plausible.get(name, default)
    return (float(stated.rstrip("% ")) / 100, True) if isinstance(stated, str) else (float(stated), False)


def _threat(study: Study, flats: Flats, name: str, rivals: Sequence[str]) -> Threat:
    answers, feature, ranks = flats[name], flats.feature(name), np.zeros(0, dtype=np.intp)
    if feature.levels:
        # Levels are listed with the reference first, so their mean rents say which of them are neighbours.
        level = answers.astype(np.intp)
        sums, counts = (np.bincount(level, weights, feature.choices) for weights in (flats.rent, None))
        ranks = (sums / np.maximum(counts, 1)).argsort().argsort()
    ends = float(answers.min()), float(answers.max())
    return Threat(
        flats.position(name), ends, tuple(map(flats.position, rivals)), *plausible_error(study, flats, name), ranks
    )


def _blocks(names: list[str], rivals: dict[str, set[str]]) -> Iterator[Block]:
    placed: set[str] = set()
    for name in (name for name in names if name not in placed):
        members = [name]
        for member in members:
            members += sorted(rivals[member] - set(members))
        placed.update(members)
        patterns: list[set[str]] = [set()]
        for member in members:
            patterns += [pattern | {member} for pattern in patterns if not pattern & rivals[member]]
            if len(patterns) > _MOST_PATTERNS:
                raise GuidebuilderError(
                    f"model.exclusive links too many flags through shared groups: {listing(members)}."
                )
        marks = np.array([[member in pattern for member in members] for pattern in patterns])
        yield Block(tuple(map(names.index, members)), marks if members[1:] else None)
