"""Rows leave the sample in a fixed order, each for exactly one reason."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from guidebuilder import law
from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.expressions import EPOCH
from guidebuilder.sample.values import Values
from guidebuilder.study import Study
from guidebuilder.survey.table import Survey

Kind = Literal[
    "decision",
    "duplicate",
    "scope",
    "price_bound",
    "too_old",
    "too_new",
    "plausibility",
    "incomplete",
    "outlier",
]


@dataclass(frozen=True)
class Stage:
    """`reason` is the office's own wording, where it gave one."""

    kind: Kind
    provision: str
    reason: str
    rows: Indices


@dataclass
class Funnel:
    """`undecided` marks, by variable, the rows on which a rule could not be decided for want of it."""

    remaining: Mask
    stages: list[Stage] = field(default_factory=list)
    undecided: dict[str, Mask] = field(default_factory=dict)

    def remove(self, rows: Mask | Indices, kind: Kind, provision: str, reason: str = "") -> None:
        chosen = np.zeros_like(self.remaining)
        chosen[rows] = True
        self.stages.append(Stage(kind, provision, reason, np.flatnonzero(chosen & self.remaining)))
        self.remaining &= ~chosen

    def apply(self, verdict: Floats, names: list[str], kind: Kind, provision: str, reason: str = "") -> None:
        """Remove the rows for which `verdict` is 1. Where it is unknown, the row will count as incomplete."""
        self.remove(verdict == 1, kind, provision, reason)
        for name in names:
            self.undecided[name] = self.undecided.get(name, False) | np.isnan(verdict)


def apply_rules(study: Study, survey: Survey, values: Values, problems: list[str]) -> Funnel:
    """Every exclusion that needs no model and does not rest on a missing answer."""
    funnel = Funnel(np.ones(len(survey), dtype=bool))
    for decision, rows in zip(study.decisions, survey.decided, strict=True):
        if decision.action == "exclude":
            funnel.remove(rows, "decision", law.CLEANING, decision.reason)
    if study.survey.id:
        funnel.remove(_duplicates(study, survey, funnel.remaining, problems), "duplicate", law.CLEANING)
    _apply_own_rules("scope", study, values, funnel)
    if bound := study.survey.price_bound:
        funnel.apply(values[bound], [bound], "price_bound", law.PRICE_BOUND)
    _apply_lookback(study, values, funnel)
    _apply_own_rules("plausibility", study, values, funnel)
    return funnel


def _apply_own_rules(kind: Kind, study: Study, values: Values, funnel: Funnel) -> None:
    for rule, node in zip(study.exclude, study.variables.rules, strict=True):
        if rule.kind == kind:
            funnel.apply(values.evaluate(node), node.names, kind, rule.provision or law.CLEANING, rule.reason)


def lookback_days(study: Study) -> tuple[int, int]:
    reference = study.guide.reference_date
    return (law.lookback_start(reference) - EPOCH).days, (reference - EPOCH).days


def _apply_lookback(study: Study, values: Values, funnel: Funnel) -> None:
    names = [name for name in (study.survey.tenancy_start, study.survey.last_change) if name]
    if not names:
        return
    first, last = lookback_days(study)
    latest = np.fmax.reduce([values[name] for name in names])
    source = law.LOOKBACK_YEARS.source
    funnel.apply(np.where(np.isnan(latest), np.nan, latest < first), names, "too_old", source)
    funnel.remove(latest > last, "too_new", source)


def _duplicates(study: Study, survey: Survey, remaining: Mask, problems: list[str]) -> Indices:
    """Further responses under one identifier. Equal answers under different identifiers prove nothing."""
    name, policy = study.survey.id or "", study.survey.duplicates
    serials = np.where(remaining, survey.serials(name), 0)
    rows = np.flatnonzero((serials > 0) & (np.bincount(serials)[serials] > 1))
    identifiers = pd.Series(serials[rows])
    if policy == "stop":
        answers = {key: column[rows] for key, column in survey.numbers.items()}
        answers |= {key: column.take(rows).to_pandas() for key, column in survey.texts.items()}
        versions = identifiers[~pd.DataFrame(answers).duplicated()]
        conflicting = rows[identifiers.isin(versions[versions.duplicated()])]
        if len(conflicting):
            problems.append(
                f"{survey.locate(conflicting, name)}: responses with the same identifier give different "
                'answers. Set survey.duplicates = "keep-first" or "keep-last", or exclude the wrong rows under '
                "[[decisions]]. If they are different flats, give them different identifiers."
            )
    return rows[identifiers.duplicated(keep="last" if policy == "keep-last" else "first").to_numpy()]
