"""The justification's figures, drawn from results.json alone."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from guidebuilder.evidence.results import Results
from guidebuilder.guide import Guide
from guidebuilder.report.drawing import GREY, INK, histogram, number_points, panels, styled, svg
from guidebuilder.report.formats import Formats
from guidebuilder.report.look import Look
from guidebuilder.report.wording import wording
from guidebuilder.study import Study

_FUNNEL_ROWS = 18


class Figures:
    """Each public method but `draw` is one figure."""

    def __init__(self, study: Study, guide: Guide, results: Results, look: Look) -> None:
        self._study, self._guide, self._results = study, guide, results
        self._words, self._formats = wording(guide.language), Formats(guide.language)
        self._accent, self._pale = look.colour, look.tint(0.25)

    def draw(self, address: str) -> bytes:
        """The SVG of a figure such as "funnel" or "curve/0"."""
        name, *arguments = address.split("/")
        with styled():
            return svg(getattr(self, name)(*map(int, arguments)), self._formats)

    def rents(self) -> Figure:
        figure, (axes,) = panels(1.75)
        histogram(axes, self._results.tables.rents)
        axes.axvline(self._results.sample.mean_rent, color=self._accent, linewidth=1.6)
        axes.set(xlabel=self._words["axes"]["rent"], ylabel=self._words["axes"]["flats"])
        return figure

    def funnel(self) -> Figure:
        """A hidden count has no bar."""
        sample, words = self._results.sample, self._words["cleaning"]
        stages = [(stage.reason or self._words["reasons"][stage.kind], stage.count) for stage in sample.excluded]
        rows = [(words["read"], sample.n_read), *(row for row in stages if row[1] != 0), (words["used"], sample.n_used)]
        if len(rows) > _FUNNEL_ROWS:
            rest = sum(count or 0 for _, count in rows[_FUNNEL_ROWS - 2 : -1])
            rows[_FUNNEL_ROWS - 2 : -1] = [(words["other_reasons"], rest or None)]
        widths = np.array([count or 0 for _, count in rows])
        starts = [0, *(sample.n_read - widths[1:-1].cumsum()), 0]
        figure, (axes,) = panels(0.55 + 0.3 * len(rows))
        colours = [self._accent, *[GREY] * (len(rows) - 2), self._accent]
        bars = axes.barh(range(len(rows)), widths, 0.6, starts, color=colours)
        axes.bar_label(bars, [self._formats.count(count) for _, count in rows], padding=3)
        axes.set_yticks(range(len(rows)), [textwrap.fill(name, 44, max_lines=2, placeholder=" …") for name, _ in rows])
        axes.set(xlim=(0, 1.13 * sample.n_read), ylim=(len(rows) - 0.5, -0.5), xticks=[])
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(length=0)
        return figure

    def curve(self, number: int) -> Figure:
        name, smooth = list(self._results.model.smooths.items())[number]
        question = self._study.features[name.partition(":")[0]]
        x, effect, margin = map(np.array, (smooth.curve.x, smooth.curve.effect, smooth.curve.margin))
        figure, (top, bottom) = panels(2.75, nrows=2, sharex=True, height_ratios=(4, 1))
        top.axhline(0, color=GREY, linewidth=0.6)
        lines = np.array([effect - margin, effect, effect + margin])
        lower, effect, upper = {"euro": lines, "share": 100 * lines, "log": 100 * np.expm1(lines)}[smooth.unit]
        top.fill_between(x, lower, upper, color=self._pale, linewidth=0)
        top.plot(x, effect, color=self._accent)
        top.set_ylabel(self._words["axes"]["effect" if smooth.unit == "euro" else "relative"])
        top.grid()
        histogram(bottom, smooth.flats)
        bottom.set(ylabel=self._words["axes"]["flats"])
        bottom.set_xlabel(
            textwrap.shorten(self._study.label(name.partition(":")[0]), 80)
            + f" in {question.unit}" * bool(question.unit)
        )
        return figure

    def calibration(self) -> Figure:
        groups = self._results.tables.calibration
        printed, observed = [group.printed for group in groups], [group.observed for group in groups]
        figure, (axes,) = panels(2.5)
        axes.axline((printed[0], printed[0]), slope=1, color=GREY, linewidth=0.8)
        axes.plot(printed, observed, "o", color=self._accent, markersize=5)
        axes.set(xlabel=self._words["axes"]["printed"], ylabel=self._words["axes"]["observed"])
        axes.grid()
        return figure

    def deviations(self) -> Figure:
        span = self._guide.span
        figure, (axes,) = panels(2.2)
        histogram(axes, self._results.tables.deviations)
        for table in (span.lower, span.upper) if span.unit == "euro" and not span.lower.axes else ():
            axes.axvline(float(table.at(()) or 0), color=self._accent, linewidth=1.2)
        axes.set(xlabel=self._words["axes"]["deviation"], ylabel=self._words["axes"]["flats"])
        return figure

    def risks(self) -> Figure:
        models = self._results.benchmark.models
        scores, rows = models.values(), range(len(models))
        figure, (risk, ratio) = panels(0.9 + 0.19 * len(models), ncols=2, sharey=True, width_ratios=(3, 2))
        risk.plot(
            [s.standard_risk for s in scores], rows, "o", color=self._accent, label=self._words["risks"]["standard"]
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
        return figure

    def trade_off(self) -> Figure:
        scores = self._results.benchmark.models.values()
        points = np.array([(score.standard_risk, score.adversarial_risk.per_flat) for score in scores])
        figure, (axes,) = panels(2.9)
        axes.plot(*points.T, "o", color=GREY, markersize=4)
        axes.plot(*points[0], "D", color=self._accent, markersize=6)
        number_points(axes, points, np.ptp(points, axis=0) * (0.035, 0.06))
        axes.set(xlabel=self._words["axes"]["standard"], ylabel=self._words["axes"]["attacked"])
        axes.margins(0.15)
        axes.grid()
        return figure

    def by_k(self) -> Figure:
        models = self._results.benchmark.models
        common = max(set.intersection(*(set(score.by_k) for score in models.values())))
        figure, both = panels(3.2, ncols=2, sharey=True)
        for axes, kind in zip(both, ("shared", "per_flat"), strict=True):
            for name, score in reversed(models.items()):
                risks = {0: score.standard_risk} | {k: getattr(a, kind) for k, a in score.by_k.items() if k <= common}
                own = name == "spline"
                axes.plot(
                    list(risks), list(risks.values()), color=self._accent if own else GREY, linewidth=2 if own else 0.6
                )
            ends = np.array([(common, getattr(score.by_k[common], kind)) for score in models.values()])
            number_points(axes, ends, np.array([1, 0.055 * ends[:, 1].max()]))
            axes.set(xlabel=self._words["axes"]["k"], xlim=(0, 1.35 * common))
            axes.set_title(self._words["risks"][kind], fontsize=8.5)
            axes.set_xticks(range(0, common + 1, 1 + common // 11))
            axes.grid()
        both[0].set(ylabel=self._words["axes"]["risk"], ylim=(0, None))
        return figure

    def _numbered_models(self) -> list[str]:
        return [f"{self._words['models'][name]} ({at})" for at, name in enumerate(self._results.benchmark.models, 1)]
