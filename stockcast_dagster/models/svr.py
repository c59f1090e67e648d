"""Support vector regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from stockcast_dagster.models.arrays import pack, unpack
from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.inputs import Inputs, Lags
from stockcast_dagster.models.learner import Estimator, Regression, ShrunkLearner


@dataclass(frozen=True)
class _Expansion(Regression):
    """A fitted `SVR` as plain arrays, so that it loads without scikit-learn."""

    gamma: float
    intercept: float
    vectors: Floats
    weights: Floats

    def predict(self, x: Floats) -> Floats:
        # Row by row, memory does not grow with the number of origins.
        kernels = (np.exp(-self.gamma * ((self.vectors - row) ** 2).sum(axis=1)) for row in x)
        return self.intercept + np.array([(kernel * self.weights).sum() for kernel in kernels])

    def details(self) -> dict[str, Any]:
        return {"support_vectors": len(self.weights)}

    def to_bytes(self) -> bytes:
        values = {"gamma": self.gamma, "intercept": self.intercept}
        return pack(values, vectors=self.vectors, weights=self.weights)


@dataclass(frozen=True)
class SupportVectors(Estimator):
    """scikit-learn's `SVR` with a Gaussian kernel, for inputs of about unit size."""

    c: float
    epsilon: float
    gamma: float

    def fit(self, x: Floats, y: Floats, seed: int) -> Regression:
        from sklearn.svm import SVR

        svr = SVR(C=self.c, epsilon=self.epsilon, gamma=self.gamma).fit(x, y)
        return _Expansion(
            self.gamma, float(svr.intercept_[0]), svr.support_vectors_, svr.dual_coef_[0]
        )

    def load(self, data: bytes) -> Regression:
        values, arrays = unpack(data)
        return _Expansion(**values, vectors=arrays["vectors"], weights=arrays["weights"])


class Svr(ShrunkLearner):
    """Support vector regression on the target's last few returns."""

    library: ClassVar[str] = "scikit-learn"

    max_lags: int = Field(4, ge=1, le=60, strict=True, description="It tries 1 to this many lags.")
    c: float = Field(0.05, gt=0, le=1000, strict=True, description="Smaller gives a flatter fit.")
    epsilon: float = Field(
        0.8, ge=0, strict=True, description="Errors up to this many volatilities cost nothing."
    )
    gamma: float = Field(0.05, gt=0, strict=True, description="The Gaussian kernel's sharpness.")
    max_rows: int = Field(
        2000, ge=40, le=20_000, strict=True, description="It learns from this many latest rows."
    )

    def candidates(self) -> Sequence[Inputs]:
        return [Lags(lags) for lags in range(1, self.max_lags + 1)]

    def estimator(self, horizon: int) -> Estimator:
        return SupportVectors(self.c, self.epsilon, self.gamma)

    def latest_rows(self) -> int | None:
        return self.max_rows

    def spec(self, inputs: Inputs) -> str:
        return f"SVR({inputs.history})"
