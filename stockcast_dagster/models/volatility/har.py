"""An extended log-HAR model, fitted by minimising QLIKE."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.volatility.realized import Days
from stockcast_dagster.models.volatility.smoothing import previous, smooth

PRIOR = np.array([0.0, 0.1, 0.3, 0.3, 0.1])


@dataclass(frozen=True)
class Inputs:
    level: Floats
    features: Floats


def inputs(days: Days) -> Inputs:
    start = days.scale.variance
    level = smooth(days.traded(days.realized), 0.995, start)
    intraday = days.traded(days.intraday)
    columns = [np.log(smooth(intraday, d, start) / level + 0.05) for d in (0, 0.7, 0.9, 0.97)]
    return Inputs(level, np.column_stack([np.ones(len(level)), *columns]))


def regress(features: Floats, ratios: Floats, prior: Floats) -> Floats:
    known = ~np.isnan(ratios)
    x, y = features[known], ratios[known]
    curvature = x.T @ x + 50 * np.eye(len(prior))
    params = prior
    for _ in range(20):
        slope = x.T @ (np.minimum(y * np.exp(-x @ params), 20) - 1) - 50 * (params - prior)
        params = params + np.linalg.solve(curvature, slope) / 2
    return params


def fit(days: Days, known: Inputs, end: int) -> Floats:
    ratios = days.traded(days.realized) / previous(known.level)
    return regress(known.features[: end - 1], ratios[1:end], PRIOR)


def predict(known: Inputs, params: Floats) -> Floats:
    return known.level * np.exp(known.features @ params)
