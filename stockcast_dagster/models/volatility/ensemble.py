"""A weighted mean of the other models' variances, with weights learned from their past errors."""

import numpy as np

from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.volatility.realized import Days
from stockcast_dagster.models.volatility.smoothing import previous, smooth


def predict(days: Days, members: list[Floats]) -> Floats:
    realized = days.traded(days.realized)
    losses = np.array(
        [smooth(np.log(h) + realized / h, 0.998, 0.0) for h in map(previous, members)]
    )
    weights = np.exp(-30 * (losses - losses.min(axis=0)))
    return np.average(members, axis=0, weights=weights)
