"""Figures, drawn from results.json alone, in one style that also works in greyscale."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from guidebuilder.evidence.bins import Bin
from guidebuilder.evidence.results import Results
from guidebuilder.guide import Guide
from guidebuilder.report import fonts
from guidebuilder.report.formats import Formats
from guidebuilder.report.wording import wording
from guidebuilder.study import Study

INK, ACCENT, PALE, GREY = "#1c2430", "#17507d", "#c9dbea", "#8a94a0"
WIDTH = 6.5  # inches, as wide as the text

_STYLE: dict[Any, Any] = {
    "font.family": [fonts.FAMILY, fonts.FALLBACK],
    "font.size": 8.5,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "guidebuilder",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
}


class Figures:
    """Each method draws one figure. `images` holds the SVGs under the addresses that the methods return."""

    def __init__(self, study: Study, guide: Guide, results: Results) -> None:
        self._study, self._guide, self._results = study, guide, results
        self._words, self._formats = wording(guide.language), Formats(guide.language)
        self.images: dict[str, bytes] = {}
        font_manager.fontManager.addfont(fonts.FILES["regular"])

    def curve(self, name: str) -> str:
        smooth, question = self._results.model.smooths[name], self._study.features[name.partition(":")[0]]
        x, effect, margin = map(np.array, (smooth.curve.x, smooth.curve.effect, smooth.curve.margin))
        with self._drawing(2.75, nrows=2, sharex=True, height_ratios=(4, 1)) as (top, bottom):
            top.axhline(0, color=GREY, linewidth=0.6)
            lines = np.array([effect - margin, effect, effect + margin])
            lower, effect, upper = {"euro": lines, "share": 100 * lines, "log": 100 * np.expm1(lines)}[smooth.unit]
            top.fill_between(x, lower, upper, color=PALE, linewidth=0)
            top.plot(x, effect, color=ACCENT)
            top.set_ylabel(self._words["axes"]["effect" if smooth.unit == "euro" else "relative"])
            top.grid()
            _bars(bottom, smooth.flats, GREY)
            bottom.set(yticks=[], ylabel=self._words["axes"]["flats"])
            bottom.set_xlabel(
                textwrap.shorten(self._study.label(name.partition(":")[0]), 80)
                + f" in {question.unit}" * bool(question.unit)
            )
            bottom.spines["left"].set_visible(False)
        return self._address

    def calibration(self) -> str:
        groups = self._results.tables.calibration
        printed, observed = [group.printed for group in groups], [group.observed for group in groups]
        with self._drawing(2.5) as (axes,):
            axes.axline((printed[0], printed[0]), slope=1, color=GREY, linewidth=0.8)
            axes.plot(printed, observed, "o", color=ACCENT, markersize=5)
            axes.set(xlabel=self._words["axes"]["printed"], ylabel=self._words["axes"]["observed"])
            axes.grid()
        return self._address

    def deviations(self) -> str:
        span = self._guide.span
        with self._drawing(2.2) as (axes,):
            _bars(axes, self._results.tables.deviations, GREY)
            for table in (span.lower, span.upper) if span.unit == "euro" and not span.lower.axes else ():
                axes.axvline(float(table.at(()) or 0), color=ACCENT, linewidth=1.2)
            axes.set(xlabel=self._words["axes"]["deviation"], yticks=[], ylabel=self._words["axes"]["flats"])
            axes.spines["left"].set_visible(False)
        return self._address

    def risks(self) -> str:
        models = self._results.benchmark.models
        series = {
            "standard": ("o", ACCENT, [score.standard_risk for score in models.values()]),
            "shared": ("s", "white", [score.adversarial_risk.shared for score in models.values()]),
            "per_flat": ("^", GREY, [score.adversarial_risk.per_flat for score in models.values()]),
        }
        with self._drawing(0.9 + 0.22 * len(models)) as (axes,):
            for name, (marker, fill, risks) in series.items():
                label = self._words["risks"][name]
                axes.plot(
                    risks,
                    range(len(models)),
                    marker,
                    color=fill,
                    markeredgecolor=INK,
                    markeredgewidth=0.6,
                    label=label,
                )
            axes.set_yticks(range(len(models)), [self._words["models"][name] for name in models])
            axes.set(xlim=(0, None), ylim=(len(models) - 0.5, -0.5), xlabel=self._words["axes"]["risk"])
            axes.grid()
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
        return self._address

    @property
    def _address(self) -> str:
        return next(reversed(self.images))

    @contextmanager
    def _drawing(self, height: float, **layout: Any) -> Iterator[list[Axes]]:
        # The defaults first, so that a user's own matplotlib settings cannot change a signed document.
        with matplotlib.rc_context(), warnings.catch_warnings(action="ignore"):
            matplotlib.rcdefaults()
            matplotlib.rcParams.update(_STYLE)
            figure = Figure((WIDTH, height))
            panels = list(figure.subplots(squeeze=False, **layout).flat)
            for axis in (axis for panel in panels for axis in (panel.xaxis, panel.yaxis)):
                axis.set_major_formatter(FuncFormatter(lambda value, _: self._formats.plain(round(value, 6))))
            yield panels
            stream = io.BytesIO()
            figure.savefig(stream, format="svg", metadata={"Date": None})
        self.images[f"figure:{len(self.images)}"] = stream.getvalue()


def _bars(axes: Axes, bins: Sequence[Bin], colour: str) -> None:
    """Area stands for flats, as joined bins are wider than the others."""
    widths = [part.end - part.start for part in bins]
    heights = [part.count / width for part, width in zip(bins, widths, strict=True)]
    axes.bar(
        [part.start for part in bins],
        heights,
        widths,
        align="edge",
        color=colour,
        edgecolor="white",
        linewidth=0.4,
    )
