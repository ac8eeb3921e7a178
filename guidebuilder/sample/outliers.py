"""How unusual each rent is for a flat with its own features (§ 12 Abs. 2 MsV)."""

from dataclasses import dataclass, replace

import numpy as np

from guidebuilder.arrays import Floats, Mask
from guidebuilder.model.fit import Spec, fit_model
from guidebuilder.model.flats import Flats
from guidebuilder.study.cleaning import OutlierSettings

_HUBER = 1.345  # 95% efficient under normal errors
_MEDIAN_TO_DEVIATION = 1.4826
_FLATS_PER_SCALE = 150
_MAX_PASSES = 50
_FLAG_RATIO = 3
_FLAG_LEVERAGE = 0.5


@dataclass(frozen=True)
class Judgement:
    """`studentised` residuals and Cook's distances, from a fit that outliers cannot pull far."""

    expected: Floats
    studentised: Floats
    influence: Floats
    leverage: Floats
    spread: Floats

    def limits(self, settings: OutlierSettings) -> Floats:
        """The lowest and the highest rent that each flat could report without being flagged or removed."""
        reach = min(settings.flag_above, settings.remove_above or np.inf) * self.spread
        lowest = np.maximum(self.expected - reach, np.maximum(self.expected / _FLAG_RATIO, 0.01))
        return np.array([lowest, np.maximum(np.minimum(self.expected + reach, self.expected * _FLAG_RATIO), lowest)])

    def unusual(self, rent: Floats, limits: OutlierSettings) -> dict[str, Mask]:
        """The flats worth a second look, by what makes them so."""
        return {
            "residual": np.abs(self.studentised) > limits.flag_above,
            # Where rents are low anyway, even a token rent is few standard deviations off.
            "ratio": (rent < self.expected / _FLAG_RATIO) | (rent > self.expected * _FLAG_RATIO),
            "influence": (self.influence > limits.influence_above) | (self.leverage > _FLAG_LEVERAGE),
        }


def judge(flats: Flats, spec: Spec, area: Floats) -> Judgement:
    """Huber's regression by winsorised rents, which reuses one factorisation for every pass."""
    rent = flats.rent
    centre = np.median(rent)
    reach = 5 * _MEDIAN_TO_DEVIATION * np.median(np.abs(rent - centre)) or np.inf
    start = replace(flats, rent=np.clip(rent, centre - reach, centre + reach), weights=np.ones(len(flats)))
    (fit,) = fit_model(start, spec).stages
    expected = fit.fitted
    scale = _local_scale(np.abs(rent - expected), area)
    for _ in range(_MAX_PASSES):
        winsorised = expected + np.clip(rent - expected, -_HUBER * scale, _HUBER * scale)
        before, expected = expected, fit.inverse @ (fit.matrix @ winsorised) @ fit.matrix
        if np.mean(np.abs(expected - before) / scale) < 1e-4:
            break
    leverage = fit.leverage
    residuals = (rent - expected) / np.sqrt(1 - leverage)
    scale = _local_scale(np.abs(residuals), area)
    studentised = residuals / scale
    influence = studentised**2 * leverage / (1 - leverage) / fit.edf.sum()
    return Judgement(expected, studentised, influence, leverage, scale * np.sqrt(1 - leverage))


def _local_scale(sizes: Floats, area: Floats) -> Floats:
    """A robust standard deviation by floor area, since rents per m² scatter more in small flats."""
    groups = int(np.clip(len(area) // _FLATS_PER_SCALE, 1, 5))
    group = np.searchsorted(np.quantile(area, np.arange(1, groups) / groups), area)
    members = [group == index for index in np.unique(group)]
    scales = [_MEDIAN_TO_DEVIATION * np.median(sizes[chosen]) for chosen in members]
    at_area: Floats = np.interp(area, [np.median(area[chosen]) for chosen in members], scales)
    return np.maximum(at_area, 0.01)  # rents are only known to the cent
