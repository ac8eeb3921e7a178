"""A comparison as one figure: the cells, the surcharges and the flats."""

import io
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator

from guidebuilder.arrays import Floats
from guidebuilder.editions.changes import Change, Comparison
from guidebuilder.report.drawing import GREY, INK, localise, panels, styled
from guidebuilder.report.formats import Formats
from guidebuilder.report.look import Look
from guidebuilder.report.templating import Templates

_MOST_ROWS, _MOST_NUMBERS, _MOST_TICKS = 24, 120, 24
_FALL = "#9a3b0c"
_LEAST_RANGE = 2.0  # percentage points; a narrower scale would make much of rounding
_WITHOUT_DATE: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def comparison_figure(comparison: Comparison, kind: str) -> bytes:
    """`kind` is "svg", "png" or "pdf"."""
    # Letters as outlines, since whoever opens this SVG may not have our font.
    with styled(), rc_context({"svg.fonttype": "path", "pdf.fonttype": 42}):
        return _Drawing(comparison).saved(kind)


class _Drawing:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._formats, self._look = comparison, Formats(comparison.language), Look()
        self._templates = Templates(comparison.language, {"old": comparison.old, "new": comparison.new})

    def saved(self, kind: str) -> bytes:
        comparison = self._comparison
        pivot, flats = comparison.pivot(), comparison.flats
        largest = sorted(comparison.surcharges, key=_distance, reverse=True)
        shown = {id(one) for one in largest[:_MOST_ROWS]}
        surcharges = [one for one in comparison.surcharges if id(one) in shown]
        rows = [min(len(pivot[0]), 30) + 3, len(surcharges), len(flats) if len(flats) <= _MOST_ROWS else 7]
        heights = [0.9 + 0.2 * count for count in rows if count]
        figure, all_axes = panels(sum(heights) + 0.4, nrows=len(heights), height_ratios=heights)
        figure.set_figwidth(8.3)
        mark = f" ({self._word('synthetic')})" * comparison.synthetic
        figure.suptitle(self._word("title") + mark, size=11)
        self._cells(all_axes[0], *pivot)
        if surcharges:
            part = self._word("largest", shown=len(surcharges), count=len(largest))
            title = self._word("surcharges") + f" ({part})" * (len(surcharges) < len(largest))
            self._pairs(all_axes[1], title, surcharges, self._word("effect"))
            all_axes[1].axvline(0, color=GREY, linewidth=0.6, zorder=0)
        if flats:
            self._flats(all_axes[-1], flats)
        localise(figure, self._formats)
        stream = io.BytesIO()
        figure.savefig(stream, format=kind, dpi=150, metadata=_WITHOUT_DATE[kind])
        return stream.getvalue()

    def _word(self, key: str, **values: int) -> str:
        return self._templates.sentence(f"comparison.{key}", **values).striptags()

    def _cells(self, axes: Axes, areas: list[str], others: list[str], cells: dict[tuple[str, str], Change]) -> None:
        """One hue from light to dark. Where a rent falls, no change is white, and falls have a second hue."""
        grid = np.full((len(areas), len(others)), np.nan)
        columns, rows = ({label: at for at, label in enumerate(labels)} for labels in (others, areas))
        for (area, other), cell in cells.items():
            grid[rows[area], columns[other]] = np.nan if cell.percent is None else cell.percent
        known = grid[np.isfinite(grid)]
        low, high = _scale(known)
        colours: list[Any] = [self._look.tint(0.06), self._look.colour]
        if known.size and known.min() < 0:
            high = max(-low, high)
            low, colours = -high, [_FALL, "white", self._look.colour]
        shades = LinearSegmentedColormap.from_list("", colours)
        hatch = {"hatch": "////", "fill": False, "edgecolor": GREY, "linewidth": 0, "zorder": 0}
        axes.add_patch(Rectangle((0, 0), len(others), len(areas), **hatch))  # type: ignore[arg-type]
        mesh = axes.pcolormesh(np.ma.masked_invalid(grid), cmap=shades, vmin=low, vmax=high)
        scale = axes.inset_axes((1.02, 0, 0.025, 1))
        ticks = MaxNLocator(6, steps=[1, 2, 5, 10])
        axes.figure.colorbar(mesh, scale, label=self._word("change"), ticks=ticks, format=FuncFormatter(self._signed))
        if grid.size <= _MOST_NUMBERS and len(others) <= 12 and len(areas) <= 30:
            for (row, column), value in np.ndenumerate(grid):
                if np.isfinite(value):
                    colour = "white" if sum(shades((value - low) / (high - low))[:3]) < 1.6 else INK
                    text = self._signed(value)
                    axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=7.5)
        for axis, labels in ((axes.xaxis, others), (axes.yaxis, areas)):
            stride = -(-len(labels) // _MOST_TICKS)
            axis.set_ticks(np.arange(0, len(labels), stride) + 0.5, [_short(one, 32) for one in labels[::stride]])
        if sum(map(len, others)) > 55:
            for label in axes.get_xticklabels():
                label.set(rotation=35, ha="right", rotation_mode="anchor", size=7.5)
        area, *rest = self._comparison.axes.values()
        below = [" / ".join(rest), self._word("only_one") * bool(known.size < grid.size)]
        axes.set(ylim=(len(areas), 0), ylabel=area, xlabel="\n".join(filter(None, below)))
        axes.set_title(self._word(self._comparison.cells_show), loc="left")

    def _signed(self, value: float, _position: int | None = None) -> str:
        return self._formats.signed(float(value), 1)

    def _flats(self, axes: Axes, flats: Sequence[Change]) -> None:
        title = self._word("typical" if self._comparison.flats_from == "typical" else "given")
        if len(flats) <= _MOST_ROWS:
            self._pairs(axes, title, flats, "€/m²")
            return
        percents = np.array([flat.percent for flat in flats if flat.percent is not None], dtype=float)
        axes.hist(percents, 31, range=_scale(percents), color=self._look.colour)
        axes.set(xlabel=self._word("change"), ylabel=self._word("flats"))
        axes.set_title(title, loc="left")

    def _pairs(self, axes: Axes, title: str, changes: Sequence[Change], unit: str) -> None:
        """The old value is a ring, and the new one a dot."""
        old, new = np.array([_euros(change, Decimal("NaN")) for change in changes], dtype=float).T
        rows = np.arange(len(changes))
        axes.hlines(rows, old, new, color=GREY, linewidth=1)
        axes.plot(old, rows, "o", color=INK, markerfacecolor="white", markersize=6.5, label=self._word("old"))
        axes.plot(new, rows, "o", color=self._look.colour, markersize=4, label=self._word("new"))
        axes.set_yticks(rows, [_short(change.label, 48) for change in changes])
        axes.set(ylim=(len(changes) - 0.4, -0.6), xlabel=unit)
        axes.set_title(title, loc="left")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0, borderaxespad=0)
        axes.grid()


def _euros(change: Change, otherwise: Decimal) -> list[Decimal]:
    sides = (change.old, change.new)
    return [otherwise if side is None else side.amount if side.euros is None else side.euros for side in sides]


def _scale(percents: Floats) -> tuple[float, float]:
    low, high = (percents.min(), percents.max()) if percents.size else (0, 0)
    margin = max(_LEAST_RANGE - (high - low), 0) / 2
    return low - margin, high + margin


def _distance(change: Change) -> Decimal:
    old, new = _euros(change, Decimal())
    return abs(new - old)


def _short(label: str, width: int) -> str:
    """The middle goes, as the end holds the answer."""
    label = " ".join(label.split())
    return label if len(label) <= width else f"{label[: width // 2]}…{label[1 - width // 2 :]}"
