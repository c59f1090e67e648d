"""A weighted mean of the other models' variances, with weights learned from their past errors."""

from collections.abc import Mapping

import numpy as np

from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.smoothing import previous, smooth
from stockcast_dagster.models.volatility.realized import Days

FIRST_WEIGHTS = {"ewma": 0.1, "garch": 0.1, "har": 0.8}
# A member's weight falls by a factor of e for each 1 / RATE of QLIKE loss summed over MEMORY days.
RATE = 0.05
MEMORY = 500
# One surprise counts for at most this many times the members' mean forecast.
MAX_SURPRISE = 20


def predict(days: Days, members: Mapping[str, Floats]) -> Floats:
    variances = np.array(list(members.values()))
    outcomes = np.minimum(
        days.traded(days.realized), MAX_SURPRISE * previous(variances.mean(axis=0))
    )
    losses = np.array(
        [smooth(np.log(h) + outcomes / h, 1 - 1 / MEMORY, 0.0) for h in map(previous, variances)]
    )
    first = np.array([[FIRST_WEIGHTS[name]] for name in members])
    weights = first * np.exp(-RATE * MEMORY * (losses - losses.min(axis=0)))
    return np.average(variances, axis=0, weights=weights)
