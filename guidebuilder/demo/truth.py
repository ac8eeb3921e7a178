"""The true rents of Musterstadt, in €/m², which a correct model must recover."""

import numpy as np

from guidebuilder.arrays import Floats

LEVEL = 8.2

# Named as results.json names its coefficients. The guest toilet has no effect, on purpose.
AMOUNTS = {
    "lage=einfach": -0.55,
    "lage=gut": 0.8,
    "haustyp=hoch": -0.45,
    "haustyp=reihe": 0.5,
    "heizung=etage": -0.25,
    "heizung=einzel": -1.1,
    "energie=gut": 0.45,
    "energie=schlecht": -0.35,
    "balkon": 0.3,
    "terrasse": 0.45,
    "einbaukueche": 0.65,
    "aufzug_niedrig": 0.4,
    "modernisiert": 0.55,
    "bad_gehoben": 0.6,
    "gaeste_wc": 0.0,
    "parkett": 0.5,
    "boden_einfach": -0.5,
    "fussbodenheizung": 0.55,
    "barrierearm": 0.35,
    "souterrain": -0.85,
    "laerm": -0.4,
}


def area_effect(area: Floats) -> Floats:
    effect: Floats = 4.5 * np.exp((20 - area) / 20) + 0.00006 * (area - 90) ** 2
    return effect


def year_effect(year: Floats) -> Floats:
    effect: Floats = 2.4 / (1 + np.exp((2005 - year) / 9)) - 0.6 * np.exp(-(((year - 1962) / 20) ** 2))
    return effect


def scatter(area: Floats) -> Floats:
    """The standard deviation of rents, which is larger in small flats."""
    return 0.85 + 18 / area
