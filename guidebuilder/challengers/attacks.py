"""What wrong answers do to a model's errors.

Several wrong answers are chosen by how far each moves the prediction alone. For an additive model that is the worst
choice. For any other, the choice is then put to the model itself, and the result is a lower bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.challengers.subjects import Additive, Subject
from guidebuilder.challengers.threats import Block, Threats
from guidebuilder.model.flats import Flats

Plan = Sequence[tuple[int, int]]
"""Shared corruptions in the order in which they are added: a threat's position, and a row of its corruptions."""


@dataclass(frozen=True)
class Losses:
    """Weighted sums, which add up over folds. Most are of squared errors; `monthly` is of euros per month.

    `shared` has an entry for each shared corruption of each threat. `per_flat` and `monthly` have one for each threat,
    and a last for the worst of them. `shared_k` and `per_flat_k` have one for each larger k that was asked for.
    """

    weight: float
    shared: Floats
    per_flat: Floats
    shared_k: Floats
    per_flat_k: Floats
    plausible: float
    monthly: Floats

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


class Assault:
    """One model's response to every single wrong answer of some flats."""

    def __init__(self, subject: Subject, flats: Flats, threats: Threats) -> None:
        self._subject, self._flats, self._threats = subject, flats, threats
        self._honest = subject.predict_raw(flats.answers)
        self.predictions = subject.in_euros(self._honest)
        self._corruptions = [threat.corruptions(flats) for threat in threats.each]
        probes = subject.probes(flats, threats.ranges(flats))
        self._values = [
            np.vstack([own.values, *([probes[threat.row]] if threat.row in probes else [])])
            for threat, own in zip(threats.each, self._corruptions, strict=True)
        ]
        changes = [(threat.row, values) for threat, values in zip(threats.each, self._values, strict=True)]
        self._shifts = subject.shifts(flats, self._honest, changes)
        self._allowed: list[Mask] = [
            np.pad(own.allowed, ((0, len(values) - len(own.values)), (0, 0)), constant_values=True)
            for own, values in zip(self._corruptions, self._values, strict=True)
        ]
        # A flat that cannot take a shared corruption keeps its answer.
        self._shared = [
            (shifts * own.allowed.any(axis=0))[: own.shared]
            for own, shifts in zip(self._corruptions, self._shifts, strict=True)
        ]

    def _errors(self, shifts: Floats) -> Floats:
        return np.square(self._flats.rent - self._subject.in_euros(self._honest + shifts))

    def _worst(self, figures: list[Floats], masks: Sequence[Mask], otherwise: Floats | float) -> Floats:
        """Each flat's largest figure for each threat, and then overall."""
        worst = [
            np.where(mask, own[: len(mask)], -np.inf).max(axis=0) for own, mask in zip(figures, masks, strict=True)
        ]
        table = np.array([*worst, np.max(worst, axis=0)])
        return np.where(np.isfinite(table), table, otherwise)

    def losses(self, plan: Plan, ks: Sequence[int]) -> Losses:
        weights, unattacked = self._flats.weights, self._errors(np.zeros(1))
        errors = [self._errors(shifts) for shifts in self._shifts]
        plausible = [own.plausible for own in self._corruptions]
        moves = [np.abs(self._subject.in_euros(self._honest + shifts) - self.predictions) for shifts in self._shifts]
        return Losses(
            weight=float(weights.sum()),
            shared=self._errors(np.vstack(self._shared)) @ weights,
            per_flat=self._worst(errors, self._allowed, unattacked) @ weights,
            shared_k=self._errors(self._planned(plan, ks)) @ weights,
            per_flat_k=np.maximum(*(self._errors(self._pushed(sign, ks)) for sign in (1, -1))) @ weights,
            plausible=float(self._worst(errors, plausible, unattacked)[-1] @ weights),
            monthly=self._worst(moves, plausible, 0) @ (weights * self._flats.answers[self._threats.area]),
        )

    def plan(self) -> Plan:
        """A greedy order of shared corruptions, with at most one of any rival flags."""
        plan, total, blocks = [], np.zeros(len(self._flats)), list(self._threats.blocks)
        while blocks:
            options = [(block, at) for block in blocks for at in block.members]
            losses = [self._errors(total + self._shared[at]) @ self._flats.weights for _, at in options]
            best = int(np.argmax([loss.max() for loss in losses]))
            (block, at), row = options[best], int(losses[best].argmax())
            plan.append((at, row))
            total += self._shared[at][row]
            blocks = [other for other in blocks if other is not block]
        return plan

    def _planned(self, plan: Plan, ks: Sequence[int]) -> Floats:
        chosen = np.full((len(self._values), len(ks), len(self._flats)), -1, dtype=np.int32)
        for step, (at, row) in enumerate(plan):
            chosen[at, np.array(ks, dtype=np.intp) > step] = np.where(self._allowed[at][row], row, -1)
        if isinstance(self._subject, Additive):
            running: Floats = np.cumsum([self._shared[at][row] for at, row in plan], axis=0)
            return running.take(np.minimum(np.array(ks, dtype=np.intp), len(plan)) - 1, axis=0)
        return self._together(chosen)

    def _pushed(self, sign: int, ks: Sequence[int]) -> Floats:
        """The shift from the k wrong answers that push each flat's rent furthest up, or down."""
        count, most = len(self._flats), max(ks, default=0)
        best = np.full((most + 1, count), -np.inf)
        best[0] = 0
        trail, tracing = [], not isinstance(self._subject, Additive)
        for block in self._threats.blocks:
            gains, rows = self._options(block, sign)
            before, best, taken = best, best.copy(), np.zeros(best.shape, dtype=np.int8)
            for number, gain in enumerate(gains[:most], 1):
                trial = before[:-number] + gain
                if tracing:
                    taken[number:][trial > best[number:]] = number
                np.maximum(best[number:], trial, out=best[number:])
            trail.append((block, rows, taken))
        # Rival flags can leave a flat with fewer than k answers to change.
        left = np.minimum(np.array(ks, dtype=np.intp)[:, None], np.isfinite(best).sum(axis=0) - 1)
        flat = np.arange(count)
        if not tracing:
            return np.asarray(sign * best[left, flat], dtype=np.float64)
        chosen = np.full((len(self._values), len(ks), count), -1, dtype=np.int32)
        for block, rows, taken in reversed(trail):
            number = taken[left, flat]
            for at, own in zip(block.members, rows, strict=True):
                chosen[at] = np.where(number > 0, own[number - 1, flat], -1)
            left = left - number
        return self._together(chosen)

    def _options(self, block: Block, sign: int) -> tuple[Floats, Indices]:
        """The best gain from changing 1, 2, … of a block's answers, and which corruption of each member gives it."""
        if block.patterns is None:
            (at,) = block.members
            gains = np.where(self._allowed[at], sign * self._shifts[at], -np.inf)
            return gains.max(axis=0)[None], gains.argmax(axis=0)[None, None]
        rows = [self._threats.each[at].row for at in block.members]
        flips = block.patterns[:, :, None] != (self._flats.answers[rows] == 1)
        totals = (flips * np.vstack([sign * self._shifts[at] for at in block.members])).sum(axis=1)
        sizes, flat = flips.sum(axis=1), np.arange(len(self._flats))
        by_size = np.array([np.where(sizes == size, totals, -np.inf) for size in range(1, max(sizes.max(), 1) + 1)])
        return by_size.max(axis=1), np.where(flips[by_size.argmax(axis=1), :, flat], 0, -1).transpose(2, 0, 1)

    def _together(self, chosen: NDArray[np.int32]) -> Floats:
        """The shift when each threat gives the chosen row of its corruptions, or −1 for the true answer."""
        _, variants, count = chosen.shape
        flat = np.arange(count).repeat(variants)
        answers = self._flats.answers.take(flat, axis=1)
        for threat, values, own in zip(self._threats.each, self._values, chosen, strict=True):
            rows = own.T.ravel()
            answers[threat.row] = np.where(rows >= 0, values[rows, flat], answers[threat.row])
        return self._subject.predict_raw(answers, flat).reshape(count, variants).T - self._honest
