"""Models made of scikit-learn's regression trees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

from pydantic import Field

from stockcast_dagster.models.inputs import BarRatios, Inputs, Lags
from stockcast_dagster.models.learner import Estimator, ShrunkLearner
from stockcast_dagster.models.tree_estimators import Boosting, Forest, Tree

SCOUT_TREES = 16
SplitStep = Annotated[
    float,
    Field(
        ge=0,
        le=1,
        strict=True,
        description="The gap between candidate splits, in an input's deviations; 0 tries them all.",
    ),
]


class _OnTheBar(ShrunkLearner):
    library: ClassVar[str] = "scikit-learn"

    def candidates(self) -> Sequence[Inputs]:
        return [BarRatios()]


class DecisionTree(_OnTheBar):
    """A regression tree on the last bar's prices and volume."""

    max_depth: int = Field(3, ge=1, le=64, strict=True, description="Splits from root to leaf.")
    min_leaf: int = Field(80, ge=1, strict=True, description="The fewest rows in a leaf.")
    min_gain: float = Field(
        12.0,
        ge=0,
        strict=True,
        description="The squared error that a split must remove, in variances of the label.",
    )
    split_step: SplitStep = 0.25

    def estimator(self, horizon: int) -> Estimator:
        return Tree(self.max_depth, self.min_leaf, self.min_gain, self.split_step)

    def spec(self, inputs: Inputs) -> str:
        return f"tree(depth {self.max_depth})"


class _Bagged(ShrunkLearner):
    library: ClassVar[str] = "scikit-learn"

    trees: int = Field(100, ge=1, le=10_000, strict=True, description="Trees in the forest.")
    max_depth: int = Field(3, ge=1, le=64, strict=True, description="Splits from root to leaf.")
    min_leaf: int = Field(40, ge=1, strict=True, description="The fewest rows in a leaf.")
    max_rows: int = Field(250, ge=1, strict=True, description="The most rows drawn for a tree.")
    split_step: SplitStep = 0.25

    def _forest(self, features: float) -> Forest:
        return Forest(
            self.trees, self.max_depth, self.min_leaf, self.max_rows, features, self.split_step
        )


class RandomForest(_Bagged, _OnTheBar):
    """A random forest on the last bar's prices and volume."""

    features: float = Field(
        0.6, gt=0, le=1, strict=True, description="The share of inputs tried at each split."
    )

    def estimator(self, horizon: int) -> Estimator:
        return self._forest(self.features)

    def spec(self, inputs: Inputs) -> str:
        return f"RF({self.trees} trees)"


class ArRf(_Bagged):
    """A random forest on the target's last few returns."""

    max_lags: int = Field(4, ge=1, le=60, strict=True, description="It tries 1 to this many lags.")

    def candidates(self) -> Sequence[Inputs]:
        return [Lags(lags) for lags in range(1, self.max_lags + 1)]

    def estimator(self, horizon: int) -> Forest:
        return self._forest(1 / 3)

    def scout(self) -> Estimator:
        return replace(self.estimator(1), trees=min(self.trees, SCOUT_TREES))

    def spec(self, inputs: Inputs) -> str:
        return f"AR-RF({inputs.history})"


class AdaBoost(_OnTheBar):
    """AdaBoost.R2 over shallow trees, on the last bar's prices and volume."""

    trees: int = Field(20, ge=1, le=10_000, strict=True, description="The most boosting rounds.")
    max_depth: int = Field(2, ge=1, le=64, strict=True, description="Splits from root to leaf.")
    min_leaf: int = Field(80, ge=1, strict=True, description="The fewest rows in a leaf.")
    learning_rate: float = Field(
        0.01, gt=0, le=10, strict=True, description="How fast weight moves to the hard rows."
    )

    def estimator(self, horizon: int) -> Estimator:
        return Boosting(self.trees, self.max_depth, self.min_leaf, self.learning_rate)

    def spec(self, inputs: Inputs) -> str:
        return f"AdaBoost({self.trees} trees)"
