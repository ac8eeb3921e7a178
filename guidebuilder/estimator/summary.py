"""What a fit shows, as frames, as text and as HTML."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from html import escape
from math import floor, log10
from typing import Any

import numpy as np
import pandas as pd

from guidebuilder.arrays import Floats
from guidebuilder.errors import printable
from guidebuilder.model.design import Term
from guidebuilder.model.fit import Fit
from guidebuilder.model.flats import effective_size
from guidebuilder.model.inference import Errors, Inference

_POINTS = 121
_SKETCH_ROWS = 9


@dataclass(frozen=True)
class Curve:
    """`points` has x, effect, std_error, lower and upper. The band covers the whole curve at once, at 95%."""

    edf: float
    max_edf: int
    p_value: float
    points: pd.DataFrame
    deciles: Floats

    @property
    def verdict(self) -> str:
        p_value = _p_value(self.p_value)
        return f"edf {self.edf:.1f} of {self.max_edf}, p {p_value if '<' in p_value else f'= {p_value}'}"


class Summary:
    """`coefficients` is a frame of the amounts, and `curves` holds each curve by its column's name."""

    def __init__(self, fit: Fit, errors: Errors) -> None:
        inference = Inference(fit, errors)
        self._source = fit, inference
        self.estimates = {name: vars(value) for name, value in inference.estimates().items()}
        self.edf = {term.feature.name: float(fit.edf[term.rows].sum()) for term in fit.model.terms if term.spline}
        self.loo_rmse = fit.loo_rmse
        flats, (stage,) = fit.flats, fit.stages
        sample = f"{len(flats):,} flats"
        if np.ptp(flats.weights):
            sample += f", weighted (effective size {effective_size(flats.weights):,.0f})"
        kind = "Classical" if errors == "classical" else "Robust (HC3)"
        if flats.cluster is not None:
            kind, sample = "Cluster-robust (CR2)", f"{sample}, in {flats.cluster.max() + 1:,} clusters"
        self._heading = [
            f"Additive model of {sample}",
            f"Leave-one-out RMSE {self.loo_rmse:.4g}, effective degrees of freedom {stage.edf.sum():.1f}",
            f"{kind} standard errors; 95% intervals and bands",
        ]

    @property
    def coefficients(self) -> pd.DataFrame:
        return pd.DataFrame.from_dict(self.estimates, orient="index")

    @cached_property
    def curves(self) -> dict[str, Curve]:
        """Worked out on first use, as a grid search never asks for tests and bands."""
        fit, inference = self._source
        return {term.feature.name: _curve(fit, inference, term) for term in fit.model.terms if term.spline}

    def __getstate__(self) -> dict[str, Any]:
        """A saved model holds no row of the survey."""
        return vars(self) | {"curves": self.curves, "_source": None}

    def __repr__(self) -> str:
        lines = [*self._heading, "", self._amounts().to_string()]
        for name, curve in self.curves.items():
            lines += ["", f"Curve of {name}: {curve.verdict}", *_sketch(curve.points)]
        return printable("\n".join(lines))

    def _repr_html_(self) -> str:
        tests = {name: (f"{c.edf:.1f}", c.max_edf, _p_value(c.p_value)) for name, c in self.curves.items()}
        curves = pd.DataFrame.from_dict(tests, orient="index", columns=["edf", "max_edf", "p_value"])
        heading = f"<p>{'<br>'.join(map(escape, self._heading))}</p>"
        return heading + self._amounts().to_html() + f"<p>Curves</p>{curves.to_html()}" * bool(tests)

    def _amounts(self) -> pd.DataFrame:
        table = self.coefficients
        decimals = [_places(error, 3) for error in table["std_error"]]
        shown = {
            column: [f"{value:.{places}f}" for value, places in zip(table[column], decimals, strict=True)]
            for column in ("estimate", "std_error", "lower", "upper")
        }
        return pd.DataFrame(shown, table.index).assign(
            df=table["df"].map("{:.0f}".format), p_value=table["p_value"].map(_p_value)
        )


def _curve(fit: Fit, inference: Inference, term: Term) -> Curve:
    answers = fit.flats.answers[term.source]
    x = np.linspace(answers.min(), answers.max(), _POINTS)
    effect, std_error, margin = inference.curve(term, x)
    points = {"x": x, "effect": effect, "std_error": std_error, "lower": effect - margin, "upper": effect + margin}
    return Curve(
        edf=float(fit.edf[term.rows].sum()),
        max_edf=term.rows.stop - term.rows.start,
        p_value=inference.p_value([term]),
        points=pd.DataFrame(points),
        deciles=np.quantile(answers, np.arange(1, 10) / 10),
    )


def _places(step: float, least: int) -> int:
    """Enough decimals to show two digits of `step`."""
    return max(1 - floor(log10(max(step, 1e-9))), least)


def _p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def _sketch(points: pd.DataFrame) -> Iterator[str]:
    """The curve and its band in ASCII, which every terminal and log file can hold."""
    heights = points[["lower", "effect", "upper"]].to_numpy()[::2]
    scale = np.linspace(heights.min(), heights.max(), _SKETCH_ROWS)
    cells = np.abs(heights[..., None] - scale).argmin(axis=2).tolist()
    places = _places(scale[1] - scale[0], 2)
    for row in reversed(range(_SKETCH_ROWS)):
        marks = ("*" if row == curve else "." if lower <= row <= upper else " " for lower, curve, upper in cells)
        yield f"{f'{scale[row]:+.{places}f}' * (row % 2 == 0):>9} |{''.join(marks)}".rstrip()
    first, middle, last = (f"{x:.5g}" for x in points["x"].iloc[[0, _POINTS // 2, -1]])
    yield f"{'':9} +{'-' * len(cells)}"
    yield f"{'':11}{first:<20}{middle:^{len(cells) - 40}}{last:>20}"
