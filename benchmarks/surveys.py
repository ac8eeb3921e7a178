"""Seeded synthetic surveys of any size, unlike the demo's, for timing."""

import numpy as np
import pandas as pd


def flats(count: int, features: int = 19, seed: int = 7) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    area, year = random.gamma(9, 7, count).clip(18, 190).round(2), random.integers(1890, 2025, count)
    table = pd.DataFrame({"area": area, "year": year, "location": random.integers(1, 4, count)})
    rent = 7 + 60 / area + np.sin(year / 25) + 0.4 * table["location"] + random.normal(0, 1.1, count)
    for number in range(features - 3):
        table[f"flag{number}"] = (random.random(count) < random.uniform(0.08, 0.5)).astype(int)
        rent += random.normal(0, 0.15) * table[f"flag{number}"]
    return table.assign(rent=rent)


def with_curves(table: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """The last `count` flags give way to numbers, whose effects range from none to a wave."""
    random, table = np.random.default_rng([seed, 1]), table.drop(columns=table.columns[-1 - count : -1])
    for number in range(count):
        table[f"number{number}"] = values = random.gamma(3, 1.5, len(table)).round(number)
        table["rent"] += 0.3 * np.sin(number * values / 3)
    return table


def weights_and_landlords(count: int, seed: int) -> pd.DataFrame:
    """Log-normal weights. Companies of very unequal size own two fifths of the flats, and small owners the rest."""
    random = np.random.default_rng([seed, 2])
    company, owner = random.geometric(0.08, count), -random.integers(0, count, count)
    landlord = np.where(random.random(count) < 0.4, company, owner)
    return pd.DataFrame({"weight": random.lognormal(0, 0.5, count), "landlord": landlord})
