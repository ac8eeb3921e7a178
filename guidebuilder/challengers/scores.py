"""The benchmark's part of results.json."""

from typing import Any, Literal

from guidebuilder.records import Figure, Record

Protocol = Literal["kfold", "loo", "holdout"]
Estimate = Literal["kfold", "holdout", "refits", "closed_form", "out_of_bag"]


class Risks(Record):
    shared: Figure
    per_flat: Figure


class Attack(Risks):
    """Whatever is not marked exact is a lower bound."""

    rho: Risks
    shared_exact: bool
    per_flat_exact: bool


class Accuracy(Record):
    standard_risk: Figure
    r2: Figure
    explained_variance: Figure
    mae: Figure
    mse: Figure
    msle: Figure
    median_absolute_error: Figure


class Difference(Record):
    """Standard risk minus the spline's. The interval holds for all challengers at once."""

    estimate: Figure
    lower: Figure | None
    upper: Figure | None


class Plausible(Record):
    """An honest mistake in one answer: the risk, and the mean change in euros per month by feature and at worst."""

    per_flat_risk: Figure
    monthly_worst: Figure
    monthly: dict[str, Figure]


class Forgery(Record):
    """`share` of the training rents is changed by `amount` of itself. Shifts are in €/m²."""

    share: Figure
    amount: Figure
    mean_shift: Figure
    worst_shift: Figure
    worst_group: str


class Court(Record):
    states_effects: bool
    by_hand: bool
    seedless: bool

    @property
    def key(self) -> tuple[bool, ...]:
        return self.states_effects, self.by_hand, self.seedless


class Score(Record):
    """`adversarial_risk`, `rho` and `by_feature` are for one wrong answer, and `overall` is the maximum over `by_k`.

    `parameters` are those of the fit to all flats, and `tuned` names the ones that it chose itself. `choices` lists
    what a grid search chose in each fold. `trained_on` is set where the model learns from a subsample.
    """

    standard_risk: Figure
    adversarial_risk: Risks
    rho: Risks
    estimate: Estimate
    by_feature: dict[str, Attack]
    by_k: dict[int, Attack]
    overall: Risks
    plausible: Plausible
    held_out: Accuracy
    training: Accuracy
    held_out_ranks: dict[str, int]
    training_ranks: dict[str, int]
    difference: Difference
    forgeries: tuple[Forgery, ...]
    parameters: dict[str, Any]
    tuned: tuple[str, ...]
    choices: tuple[dict[str, Any], ...]
    trained_on: int | None
    court: Court


class Lever(Record):
    """The fewest responses that were found to reach a goal, as a refit confirmed. Fewer may exist.

    Without `reached`, no set of up to half the sample did. `responses` and `after` are also `None` for under five.
    """

    goal: Literal["mean_rent", "cell", "significance"]
    action: Literal["removal", "forgery"]
    target: str
    reached: bool
    responses: int | None
    before: Figure
    after: Figure | None


class Contribution(Record):
    """Mean absolute contributions to the rent in €/m², and how alike they are from flat to flat."""

    guide: Figure
    shap: Figure
    correlation: Figure | None


class Proposal(Record):
    """An interaction that SHAP points to, and the change in standard risk with it."""

    features: tuple[str, str]
    strength: Figure
    change: Difference | None
    proposed: bool


class Explanation(Record):
    """`line` has all that is proposed, for the study's [model]. The table method gets no proposals."""

    model: str
    interactions_from: str
    flats: int
    contributions: dict[str, Contribution]
    proposals: tuple[Proposal, ...]
    line: str | None


class Benchmark(Record):
    """`failed` has the error of each challenger that could not be run. `plausible` has the size of each mistake."""

    protocol: Protocol
    folds: int
    held_out_flats: int
    seed: int
    models: dict[str, Score]
    failed: dict[str, str]
    plausible: dict[str, str]
    levers: tuple[Lever, ...]
    explanation: Explanation | None
    correlations: dict[str, dict[str, Figure]]
