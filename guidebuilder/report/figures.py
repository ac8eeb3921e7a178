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

from guidebuilder.arrays import Floats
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
        scores, rows = models.values(), range(len(models))
        with self._drawing(0.9 + 0.19 * len(models), ncols=2, sharey=True, width_ratios=(3, 2)) as (risk, ratio):
            risk.plot(
                [s.standard_risk for s in scores], rows, "o", color=ACCENT, label=self._words["risks"]["standard"]
            )
            for kind, marker, fill in (("shared", "s", "white"), ("per_flat", "^", GREY)):
                style: dict[str, Any] = {"color": fill, "markeredgecolor": INK, "markeredgewidth": 0.6}
                risk.plot(
                    [getattr(s.adversarial_risk, kind) for s in scores],
                    rows,
                    marker,
                    label=self._words["risks"][kind],
                    **style,
                )
                ratio.plot([getattr(s.rho, kind) for s in scores], rows, marker, **style)
            risk.set_yticks(rows, self._numbered_models())
            risk.set(xlim=(0, None), ylim=(len(models) - 0.5, -0.5), xlabel=self._words["axes"]["risk"])
            ratio.set(xlabel=self._words["axes"]["rho"])
            ratio.axvline(1, color=GREY, linewidth=0.8)
            risk.grid()
            ratio.grid()
            risk.figure.legend(loc="outside upper right", ncols=3)
        return self._address

    def trade_off(self) -> str:
        scores = self._results.benchmark.models.values()
        points = np.array([(score.standard_risk, score.adversarial_risk.per_flat) for score in scores])
        with self._drawing(2.9) as (axes,):
            axes.plot(*points.T, "o", color=GREY, markersize=4)
            axes.plot(*points[0], "D", color=ACCENT, markersize=6)
            _number(axes, points, np.ptp(points, axis=0) * (0.035, 0.06))
            axes.set(xlabel=self._words["axes"]["standard"], ylabel=self._words["axes"]["attacked"])
            axes.margins(0.15)
            axes.grid()
        return self._address

    def by_k(self) -> str:
        models = self._results.benchmark.models
        common = max(set.intersection(*(set(score.by_k) for score in models.values())))
        with self._drawing(3.2, ncols=2, sharey=True) as panels:
            for axes, kind in zip(panels, ("shared", "per_flat"), strict=True):
                for name, score in reversed(models.items()):
                    risks = {0: score.standard_risk} | {
                        k: getattr(a, kind) for k, a in score.by_k.items() if k <= common
                    }
                    own = name == "spline"
                    axes.plot(
                        list(risks), list(risks.values()), color=ACCENT if own else GREY, linewidth=2 if own else 0.6
                    )
                ends = np.array([(common, getattr(score.by_k[common], kind)) for score in models.values()])
                _number(axes, ends, np.array([1, 0.055 * ends[:, 1].max()]))
                axes.set(xlabel=self._words["axes"]["k"], xlim=(0, 1.35 * common))
                axes.set_title(self._words["risks"][kind], fontsize=8.5)
                axes.set_xticks(range(0, common + 1, 1 + common // 11))
                axes.grid()
            panels[0].set(ylabel=self._words["axes"]["risk"], ylim=(0, None))
        return self._address

    def _numbered_models(self) -> list[str]:
        return [f"{self._words['models'][name]} ({at})" for at, name in enumerate(self._results.benchmark.models, 1)]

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


def _number(axes: Axes, points: Floats, closest: Floats) -> None:
    """Label points 1, 2, 3, … Those too close for a label each share one."""
    labels: dict[int, list[str]] = {}
    for number, point in enumerate(points):
        near = (at for at in labels if (np.abs(points[at] - point) <= closest).all())
        labels.setdefault(next(near, number), []).append(str(number + 1))
    for at, numbers in labels.items():
        axes.annotate(", ".join(numbers), tuple(points[at]), (5, 0), textcoords="offset points", va="center", size=7.5)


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
