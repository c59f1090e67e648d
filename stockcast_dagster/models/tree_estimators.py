"""Trees that scikit-learn grows, kept as plain arrays so that they load without it.

The defaults of `Tree` and `Forest` are scikit-learn's: fully grown, on every input.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockcast_dagster.models.arrays import pack, unpack
from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.learner import Estimator, Regression

# A split's children are rows of the same array. A leaf is its own child on both sides.
_NODE = np.dtype(
    [("feature", "i2"), ("threshold", "f8"), ("left", "i4"), ("right", "i4"), ("value", "f8")]
)


@dataclass(frozen=True)
class Trees(Regression):
    """The mean of some trees, or their weighted median if they have weights."""

    nodes: NDArray[np.void]
    roots: NDArray[np.int64]
    depth: int
    importances: list[float]
    weights: list[float] | None

    @classmethod
    def of(cls, trees: Sequence[Any], weights: list[float] | None = None) -> Trees:
        """Copy the `tree_`s of scikit-learn's regressors."""
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])

        def joined(name: str) -> NDArray[Any]:
            return np.concatenate([getattr(tree, name).ravel() for tree in trees])

        nodes = np.zeros(sum(sizes), _NODE)
        splits = joined("children_left") >= 0
        for side in ("left", "right"):
            child = joined(f"children_{side}") + np.repeat(roots, sizes)
            nodes[side] = np.where(splits, child, np.arange(len(nodes)))
        nodes["feature"] = np.where(splits, joined("feature"), 0)
        nodes["threshold"], nodes["value"] = joined("threshold"), joined("value")
        each = np.array([tree.compute_feature_importances(normalize=False) for tree in trees])
        totals = each.sum(axis=1, keepdims=True)
        gains = np.average(each / np.where(totals > 0, totals, 1), 0, weights)
        importances = (gains / (gains.sum() or 1)).tolist()
        return cls(nodes, roots, max(tree.max_depth for tree in trees), importances, weights)

    def predict(self, x: Floats) -> Floats:
        # scikit-learn compares single-precision inputs with double-precision thresholds.
        single, nodes = x.astype(np.float32).ravel(), self.nodes
        feature, threshold = nodes["feature"].astype(np.intp), nodes["threshold"].copy()
        children = np.column_stack([nodes["right"], nodes["left"]]).astype(np.intp)
        row_starts = np.arange(len(x))[:, None] * x.shape[1]
        at = np.tile(self.roots, (len(x), 1))
        for _ in range(self.depth):
            left = single.take(row_starts + feature.take(at)) <= threshold.take(at)
            at = children.take(2 * at + left)
        votes = nodes["value"].take(at)
        if self.weights is None:
            return votes.mean(axis=1)
        return np.quantile(votes, 0.5, axis=1, weights=self.weights, method="inverted_cdf")

    def details(self) -> dict[str, Any]:
        return {
            "trees": len(self.roots),
            "leaves": (len(self.nodes) + len(self.roots)) // 2,
            "depth": self.depth,
            "importances": self.importances,
        }

    def to_bytes(self) -> bytes:
        values = {"depth": self.depth, "importances": self.importances, "weights": self.weights}
        return pack(values, nodes=self.nodes, roots=self.roots)


def coarsen(x: Floats, split_step: float) -> Floats:
    """Round training rows, so that candidate splits are `split_step` of an input's deviation apart.

    Trees then sort few distinct values. Their splits keep the inputs' units, so other rows need no
    rounding. A step of 0 changes nothing.
    """
    steps = split_step * x.std(axis=0)
    return np.where(steps > 0, np.rint(x / np.where(steps > 0, steps, 1)) * steps, x)


class _GrowsTrees(Estimator):
    def load(self, data: bytes) -> Regression:
        values, arrays = unpack(data)
        return Trees(arrays["nodes"], arrays["roots"], **values)


@dataclass(frozen=True)
class Tree(_GrowsTrees):
    """One tree. A split must remove `min_gain` times the labels' variance in squared error."""

    max_depth: int | None = None
    min_leaf: int = 1
    min_gain: float = 0.0
    split_step: float = 0.0

    def fit(self, x: Floats, y: Floats, seed: int) -> Regression:
        from sklearn.tree import DecisionTreeRegressor

        tree = DecisionTreeRegressor(
            max_depth=self.max_depth,
            min_samples_leaf=self.min_leaf,
            min_impurity_decrease=self.min_gain * y.var() / len(y),
            random_state=seed,
        )
        return Trees.of([tree.fit(coarsen(x, self.split_step), y).tree_])


@dataclass(frozen=True)
class Forest(_GrowsTrees):
    """Trees on bootstrap samples of at most `max_rows` rows, trying `features` of the inputs."""

    trees: int = 100
    max_depth: int | None = None
    min_leaf: int = 1
    max_rows: int | None = None
    features: float = 1.0
    split_step: float = 0.0

    def fit(self, x: Floats, y: Floats, seed: int) -> Regression:
        # scikit-learn's estimators spend as long setting up a small tree as growing it. These are
        # the parts that `DecisionTreeRegressor.fit` puts together.
        from sklearn.tree import _criterion, _splitter, _tree

        random, inputs = np.random.RandomState(seed), x.shape[1]
        drawn = min(len(y), self.max_rows or len(y))
        samples = random.randint(len(y), size=(self.trees, drawn))
        tried, leaf = max(1, int(self.features * inputs)), self.min_leaf
        splitter = _splitter.BestSplitter(_criterion.MSE(1, drawn), tried, leaf, 0.0, random, None)
        depth = self.max_depth or drawn
        builder = _tree.DepthFirstTreeBuilder(splitter, 2 * leaf, leaf, 0.0, depth, 0.0)
        single = coarsen(x, self.split_step).astype(np.float32)
        labels = np.asarray(y, np.float64)[:, None]
        grown = [_tree.Tree(inputs, np.ones(1, np.intp), 1) for _ in samples]
        for tree, rows in zip(grown, samples, strict=True):
            builder.build(tree, single.take(rows, axis=0), labels.take(rows, axis=0))
        return Trees.of(grown)


@dataclass(frozen=True)
class Boosting(_GrowsTrees):
    """AdaBoost.R2."""

    trees: int
    max_depth: int
    min_leaf: int
    learning_rate: float

    def fit(self, x: Floats, y: Floats, seed: int) -> Regression:
        from sklearn.ensemble import AdaBoostRegressor
        from sklearn.tree import DecisionTreeRegressor

        boosted = AdaBoostRegressor(
            DecisionTreeRegressor(max_depth=self.max_depth, min_samples_leaf=self.min_leaf),
            n_estimators=self.trees,
            learning_rate=self.learning_rate,
            random_state=seed,
        ).fit(x, y)
        grown = [estimator.tree_ for estimator in boosted.estimators_]
        # A first round that errs too much is kept with no weight, and then decides alone.
        weights = boosted.estimator_weights_[: len(grown)].tolist() if len(grown) > 1 else None
        return Trees.of(grown, weights)
