"""What has changed from one fit to the next."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from guidebuilder.arrays import Floats, Indices
from guidebuilder.cli.terminal import print_table, say
from guidebuilder.errors import listing
from guidebuilder.evidence.effects import Coefficient, ModelSummary
from guidebuilder.pipeline.stages import Stages
from guidebuilder.tabulate.printed import printed_rents

_MOST_LINES = 8
_LONGEST_VALUE = 60
_VISIBLE = 0.005  # half a cent, or half a percentage point


@dataclass(frozen=True)
class Snapshot:
    """`paid` and `printed` are the rents per m² of the survey's `rows` that were used. `read` counts all its rows."""

    number: int
    settings: dict[str, Any]
    model: ModelSummary
    printed_error: float
    significant: dict[str, bool]
    read: int
    rows: Indices
    paid: Floats
    printed: Floats

    @classmethod
    def of(cls, number: int, stages: Stages) -> Self:
        study, model, guide, sample = stages.study, stages.model_summary, stages.guide, stages.sample
        significant = {name: p < study.model.significance for name, p in model.p_values.items()}
        printed = printed_rents(guide.tables, guide.unit, sample.flats)
        settings = study.model_dump(mode="json")
        error, read = stages.table_summary.rmse, len(stages.survey)
        return cls(number, settings, model, error, significant, read, sample.rows, sample.flats.rent, printed)


def show_changes(old: Snapshot, new: Snapshot) -> None:
    say(f"\nSince fit {old.number}")
    edits = list(_edits(old.settings, new.settings, ""))
    for line in (*edits[:_MOST_LINES], *[f"and {len(edits) - _MOST_LINES} more"] * (len(edits) > _MOST_LINES)):
        say(f"  {line}")
    say("" if edits else "  The settings are the same.\n")
    figures = [
        ("Rows used", len(old.rows), len(new.rows), ","),
        ("Error of the tables on these rows", old.printed_error, new.printed_error, ".4f"),
    ]
    # The regression that accompanies the table method says nothing about its tables.
    regressions = "table" not in (old.model.form, new.model.form)
    if regressions:
        figures.append(("Leave-one-out error", old.model.loo_rmse, new.model.loo_rmse, ".4f"))
        figures.append(("Adjusted R²", old.model.adjusted_r2, new.model.adjusted_r2, ".3f"))
    rows = [(name, f"{a:{form}}", f"{b:{form}}", f"{b - a:+{form}}" * (a != b)) for name, a, b, form in figures]
    rows += _amounts(old.model.coefficients, new.model.coefficients) if regressions else []
    title = "Figures" + ", and the amounts that are new or moved most" * regressions
    print_table(title, ("", "Before", "Now", "Change"), rows)
    for line in (*_effects(old.significant, new.significant), *_rents(old, new)):
        say(line)


def _edits(old: Any, new: Any, setting: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        if setting.endswith(".levels") and old and new and (first := next(iter(new))) != next(iter(old)):
            yield f"{setting}: the reference is now {_shown(first)}, so the amounts are measured from that"
        for key in old | new:
            name = f"{setting}.{key}".lstrip(".")
            if key in old and key in new:
                yield from _edits(old[key], new[key], name)
            else:
                yield f"{name}: {'added' if key in new else 'removed'}"
    elif setting in ("exclude", "decisions"):
        yield from (f"{setting}: removed {_rule(entry)}" for entry in old if entry not in new)
        yield from (f"{setting}: added {_rule(entry)}" for entry in new if entry not in old)
    elif old != new:
        yield f"{setting}: was {_shown(old)}, is now {_shown(new)}"


def _rule(entry: Mapping[str, Any]) -> str:
    return f"{entry.get('when') or entry['action']} ({_shown(entry['reason'])})"


def _shown(value: Any) -> str:
    text = "not set" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def _amounts(old: Mapping[str, Coefficient], new: Mapping[str, Coefficient]) -> list[tuple[str, str, str, str]]:
    """Amounts in different units are not compared."""
    moves = {
        name: now.estimate - old[name].estimate
        for name, now in new.items()
        if name in old and old[name].unit == now.unit and abs(now.estimate - old[name].estimate) >= _VISIBLE
    }
    added = [(name, "", f"{now.estimate:+.4f}", "new") for name, now in new.items() if name not in old]
    return added[:_MOST_LINES] + [
        (name, f"{old[name].estimate:+.4f}", f"{new[name].estimate:+.4f}", f"{moves[name]:+.4f}")
        for name in sorted(moves, key=lambda name: -abs(moves[name]))[:_MOST_LINES]
    ]


def _effects(old: Mapping[str, bool], new: Mapping[str, bool]) -> Iterator[str]:
    for title, names in (
        ("New in the model", [name + " (not significant)" * (not new[name]) for name in new if name not in old]),
        ("No longer in the model", [name for name in old if name not in new]),
        ("Now significant", [name for name in new if new[name] and old.get(name) is False]),
        ("No longer significant", [name for name in new if not new[name] and old.get(name)]),
    ):
        if names:
            yield f"{title}: {listing(names)}."


def _rents(old: Snapshot, new: Snapshot) -> Iterator[str]:
    _, earlier, later = np.intersect1d(old.rows, new.rows, assume_unique=True, return_indices=True)
    if old.read != new.read or not len(later) or (old.paid[earlier] == new.paid[later]).mean() < 0.9:
        yield "The survey's rows or rents are other ones, so the tables are not compared flat by flat."
        return
    before, now = old.printed[earlier], new.printed[later]
    for count, what in ((np.isnan(now) > np.isnan(before), "no longer"), (np.isnan(now) < np.isnan(before), "now")):
        if count.any():
            yield f"Flats for which the tables {what} give a rent: {count.sum():,}."
    moves = (now - before)[~np.isnan(now - before)]
    if moved := int((np.abs(moves) >= _VISIBLE).sum()):
        yield (
            f"The tables give another rent for {moved:,} of the {len(moves):,} flats that both fits price: "
            f"{moves.min():+.2f} to {moves.max():+.2f} €/m², on average {np.abs(moves).mean():.2f} up or down."
        )
    elif len(moves):
        yield f"The tables give the same rent for all {len(moves):,} flats that both fits price."
