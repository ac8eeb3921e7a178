"""The benchmark's part of results.json."""

from typing import Any

from guidebuilder.records import Figure, Record


class Risks(Record):
    shared: Figure
    per_flat: Figure


class Score(Record):
    """Risks in €/m² with one wrong answer per flat; `rho` is their ratio to the standard risk."""

    standard_risk: Figure
    adversarial_risk: Risks
    rho: Risks
    by_feature: dict[str, Risks]
    parameters: dict[str, Any]


class Benchmark(Record):
    folds: int
    seed: int
    models: dict[str, Score]
