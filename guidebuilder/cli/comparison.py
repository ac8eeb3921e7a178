"""What `compare` prints."""

import re
from collections.abc import Sequence
from statistics import median

from guidebuilder.cli.tables import amount
from guidebuilder.cli.terminal import print_table, say, say_if_synthetic
from guidebuilder.editions.changes import Change, Comparison, Value

_MOST_LINES, _MOST_REFUSALS = 40, 5
_CELLS = {"base": "Base rent in €/m²", "rent": "Rent of a plain flat in €/m² (the base tables have different features)"}


def show_comparison(comparison: Comparison, in_full: bool) -> None:
    say_if_synthetic(comparison.synthetic)
    for name, edition in (("Old", comparison.old), ("New", comparison.new)):
        say(f"{name}: {edition.municipality}, reference date {edition.reference_date}, SHA-256 {edition.digest[:16]}…")
    say("".join(f"Note: {note}\n" for note in comparison.notes))
    title = _CELLS[comparison.cells_show]
    if in_full or sum(cell.differs for cell in comparison.cells) <= _MOST_LINES:
        _show(title, comparison.cells, in_full)
    else:
        _show_grid(title, comparison)
    _show("Surcharges", comparison.surcharges, in_full)
    _show("Placement within the span", comparison.placement, in_full)
    for title, ends in (("Lower end of the span", comparison.lower), ("Upper end of the span", comparison.upper)):
        _show(title, ends, in_full, _MOST_LINES)
    if comparison.flats_from == "typical":
        _show("Typical flats without special features, in €/m²", comparison.flats, True)
    else:
        _show("Flats from the file, in €/m²", comparison.flats, in_full, _MOST_LINES)
        refused = [flat for flat in comparison.flats if flat.refusal]
        for flat in refused if in_full else refused[:_MOST_REFUSALS]:
            say(f"{flat.label}. {flat.refusal}")
        if not in_full and refused[_MOST_REFUSALS:]:
            say(f"{len(refused) - _MOST_REFUSALS:,} more flats are refused; --all lists them.")


def _show(title: str, changes: Sequence[Change], in_full: bool, most: int | None = None) -> None:
    shown = [change for change in changes if in_full or change.differs]
    if shown and (in_full or most is None or len(shown) <= most):
        rows = ((one.label, _side(one.old), _side(one.new), _change(one), _percent(one)) for one in shown)
        print_table(f"{title}: {_summary(changes)}", ("", "Old ", "New ", "Change", ""), rows)
    elif changes:
        say(f"{title}: {_summary(changes)}{' --all lists them.' * bool(shown)}\n")


def _show_grid(title: str, comparison: Comparison) -> None:
    areas, others, cells = comparison.pivot()
    say(f"{title}: {_summary(comparison.cells)} --all lists the old and new values.\n")

    def entry(cell: Change | None) -> str:
        return "" if cell is None else _change(cell) or ("new" if cell.new else "gone")

    area, *rest = comparison.axes.values()
    for start in range(0, len(others), 10):
        heads = others[start : start + 10]
        rows = ((label, *(entry(cells.get((label, head))) for head in heads)) for label in areas)
        title = "Change in €/m²" + f", by {' / '.join(rest)}" * bool(rest)
        print_table(title, (area, *(re.sub(r"(?<=\d) (bis|to) (?=\d)", "–", head) for head in heads)), rows)


def _summary(changes: Sequence[Change]) -> str:
    text = f"{sum(change.differs for change in changes):,} of {len(changes):,} differ"
    if lacking := sum(not (change.old and change.new) for change in changes):
        text += f"; {lacking:,} lack an old or a new value"
    if any(percents := [change.percent for change in changes if change.percent is not None]):
        text += f"; from {min(percents):+.1f} % to {max(percents):+.1f} %, median {median(percents):+.1f} %"
    return f"{text}."


def _side(value: Value | None) -> str:
    return amount(value.amount, value.unit) if value else amount(None, "rent")


def _change(change: Change) -> str:
    if change.change is not None and change.new:
        return f"{change.change:+.{3 if change.new.unit == 'factor' else 2}f}"
    if change.old and change.new and change.old.euros is not None and change.new.euros is not None:
        return f"about {change.new.euros - change.old.euros:+.2f} €/m²"
    return ""


def _percent(change: Change) -> str:
    return "" if change.percent is None else f"{change.percent:+.1f} %"
