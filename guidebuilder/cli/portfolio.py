"""`assess --flats`."""

import sys

from guidebuilder.casework.flats import Flats
from guidebuilder.casework.portfolio import Portfolio, price_flats
from guidebuilder.cli.output import Output
from guidebuilder.cli.tables import THIN
from guidebuilder.cli.terminal import print_table, say, say_if_synthetic
from guidebuilder.guide import Guide
from guidebuilder.report.portfolio import portfolio_csv, portfolio_xlsx
from guidebuilder.report.portfolio_json import portfolio_json

SUFFIXES = (".csv", ".xlsx", ".json")
_REASONS_SHOWN = 5


def run_portfolio(guide: Guide, flats: Flats, out: Output | None, as_json: bool) -> None:
    priced = price_flats(guide, flats.said)
    if out and (suffix := out.path.suffix.lower()) != ".json":
        out.save([(portfolio_csv if suffix == ".csv" else portfolio_xlsx)(guide, flats, priced)])
    elif out:
        out.save(map(str.encode, portfolio_json(guide, flats, priced)))
    if as_json:
        sys.stdout.writelines(portfolio_json(guide, flats, priced))
    else:
        _show(guide, flats, priced, out)


def _show(guide: Guide, flats: Flats, priced: Portfolio, out: Output | None) -> None:
    say_if_synthetic(guide.synthetic)
    rows, (refused,) = flats.cells.rows, priced.refused.nonzero()
    if not out:
        figures = (column.per_row() for column in priced.figures.values())
        lines = (
            (f"{row}{'*' * bool(thin)}", *(figure or "–" for figure in amounts))
            for row, thin, *amounts in zip(rows, priced.thin, *figures, strict=True)
        )
        print_table(guide.title or guide.municipality, ("Row", "€/m²", "from", "to", "€ a month", "from", "to"), lines)
        if priced.thin.any():
            say(THIN)
    say(f"{len(flats) - len(refused):,} of {len(flats):,} flats priced, {len(refused):,} refused.")
    for at in refused[: _REASONS_SHOWN if out else None]:
        say(f"  Row {rows[at]}: {priced.errors[at]}")
    if guide.not_covered:
        say(f"The guide does not cover, and no row was checked for: {'; '.join(guide.not_covered)}.")
    if out:
        say(f"Written to {out.path}, with the reason for each refusal.")
