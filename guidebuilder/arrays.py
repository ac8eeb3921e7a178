"""The array types that the numerical parts share, and rounding as on paper."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def half_up(values: Floats, decimals: Floats | int, trusted: int) -> Floats:
    """Halves go away from zero. What lies over `trusted` places beyond the last decimal is taken for rounding error."""
    scale = 10.0**decimals
    rounded: Floats = np.copysign(np.floor(np.round(np.abs(values) * scale, trusted) + 0.5) / scale, values)
    return rounded


def round_width(least: float) -> float:
    """The next width that is 1, 2 or 5 times a power of ten."""
    magnitude = 10.0 ** np.floor(np.log10(least))
    return float(next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= least))
