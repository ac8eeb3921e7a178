"""What the best tree model has learnt, by SHAP, beside the guide; and interactions that the regression lacks."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats
from guidebuilder.challengers.accuracy import difference
from guidebuilder.challengers.forest import Forest
from guidebuilder.challengers.scores import Contribution, Explanation, Proposal
from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide import Classes
from guidebuilder.model.design import fewest_cases
from guidebuilder.model.fit import Spec, fit_model, fit_what_is_identified
from guidebuilder.sample.plan import as_effect
from guidebuilder.tabulate.classes import positions
from guidebuilder.tabulate.estimation import Estimation

_PAIRS_TESTED = 4
_MOST_FLATS = 300
_STEPS = 3e8  # of SHAP's algorithm, about a second's worth


def explain(whole: Estimation, best: tuple[str, Forest], shallow: tuple[str, Forest]) -> Explanation:
    """Interaction values come from `shallow`, as those of deep trees take a second for each flat."""
    flats, (name, forest) = whole.flats, best
    rows = list(dict.fromkeys(forest.encode.sources.tolist()))
    # A change in the logarithm is a share of the rent.
    euros = flats.mean_rent if whole.study.benchmark.log_response else 1
    values = euros * shap_values(forest, flats.answers[:, : _affordable(forest, 1, 50)])
    count = len(values)
    contributions = {}
    for row, theirs in zip(rows, values.T, strict=True):
        ours, weights = guide_contributions(whole, row, count), flats.weights[:count]
        contributions[flats.features[row].name] = Contribution(
            guide=np.average(np.abs(ours), weights=weights),
            shap=np.average(np.abs(theirs), weights=weights),
            correlation=np.corrcoef(ours, theirs)[0, 1] if min(ours.std(), theirs.std()) > 1e-9 else None,
        )
    sample = flats.answers[:, : _affordable(shallow[1], 2 * len(forest.encode.sources), 10)]
    strengths = 2 * euros * np.abs(shap_values(shallow[1], sample, interactions=True)).mean(axis=0)
    names = [flats.features[row].name for row in rows]
    pairs = {(names[a], names[b]): round(float(strengths[a, b]), 9) for a, b in combinations(range(len(rows)), 2)}
    proposals = () if whole.form == "table" else tuple(_proposals(whole, pairs))
    added = [proposal.features for proposal in proposals if proposal.proposed]
    listed = json.dumps([*whole.study.model.interactions, *added], ensure_ascii=False)
    return Explanation(
        model=name,
        interactions_from=shallow[0],
        flats=count,
        contributions=contributions,
        proposals=proposals,
        line=f"interactions = {listed}" if added else None,
    )


def _affordable(forest: Forest, passes: int, least: int) -> int:
    steps = passes * sum(len(tree.left) * np.log2(len(tree.left) + 1) ** 2 for tree in forest.trees)
    return int(np.clip(_STEPS / steps, least, _MOST_FLATS))


def shap_values(forest: Forest, answers: Floats, interactions: bool = False) -> Floats:
    """By feature, with a category's columns added up."""
    import shap

    trees = [
        {
            "children_left": tree.left,
            "children_right": tree.right,
            "children_default": tree.left,
            "features": np.where(tree.left < 0, -2, tree.column),
            "thresholds": tree.threshold,
            "values": tree.value[:, None],
            "node_sample_weight": tree.cover,
        }
        for tree in forest.trees
    ]
    explainer = shap.TreeExplainer(
        {"trees": trees, "input_dtype": np.float32}, feature_perturbation="tree_path_dependent"
    )
    table = forest.encode(answers).astype(np.float32)
    merge = np.equal.outer(forest.encode.sources, np.unique(forest.encode.sources)).astype(np.float64)
    if interactions:
        return np.asarray(merge.T @ explainer.shap_interaction_values(table) @ merge, dtype=np.float64)
    return np.asarray(explainer.shap_values(table, check_additivity=False) @ merge, dtype=np.float64)


def guide_contributions(whole: Estimation, row: int, count: int) -> Floats:
    """For the first flats, the printed rent minus its mean over the sample's answers to this one feature."""
    flats, name = whole.flats, whole.flats.features[row].name
    axes = [axis for table in whole.guide.tables for axis in table.axes if axis.feature == name]
    if not axes:
        return np.zeros(count)
    if isinstance(axis := axes[0], Classes):
        starts = sorted({start for own in axes if isinstance(own, Classes) for start in own.starts})
        axis = axis.model_copy(update={"starts": tuple(starts)})
    values = np.array(axis.starts if isinstance(axis, Classes) else range(len(axis)), dtype=np.float64)
    others = np.tile(flats.answers[:, :count], len(values))
    others[row] = values.repeat(count)
    shares = np.bincount(positions(axis, flats.answers[row]), flats.weights, len(values)) / flats.weights.sum()
    means: Floats = shares @ whole.printed(others).reshape(len(values), count)
    return whole.printed(flats.answers[:, :count]) - means


def _proposals(whole: Estimation, strengths: dict[tuple[str, str], float]) -> Iterator[Proposal]:
    flats, spec, level = whole.flats, whole.selected[0], whole.study.model.significance / _PAIRS_TESTED
    settled = [{*effect} for effect in (*whole.proposed.effects, *whole.study.model.exclusive)]
    ranked = sorted(filter(strengths.get, strengths), key=lambda pair: -strengths[pair])
    reference = _held_out(whole, spec)
    for pair in islice((pair for pair in ranked if not any({*pair} <= known for known in settled)), _PAIRS_TESTED):
        effect, change = as_effect(flats, pair), None
        wider = replace(spec, effects=tuple(dict.fromkeys([*spec.effects, effect[:1], effect[1:], effect])))
        if fewest_cases(flats, effect)[0] >= law.MIN_PUBLIC_FLATS:
            with suppress(GuidebuilderError):  # the data cannot carry it
                fit_model(flats, wider)
                change = difference(flats, _held_out(whole, wider), reference, level)
        proposed = bool(change and change.upper is not None and change.upper < 0)
        yield Proposal(features=pair, strength=strengths[pair], change=change, proposed=proposed)


def _held_out(whole: Estimation, spec: Spec) -> Floats:
    flats, settings = whole.flats, whole.study.benchmark
    predictions = np.empty(len(flats))
    for rows in flats.fold_masks(settings.folds, settings.seed):
        training, test = flats.split(rows)
        predictions[rows] = fit_what_is_identified(training, spec).model.predict(test.answers)
    return predictions
