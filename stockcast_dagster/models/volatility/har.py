"""An extended log-HAR model, fitted by minimising QLIKE.

Variance is `level * (exp(ordinary inputs @ b) + exp(news inputs @ c))`. The two parts add, so
that a coming earnings day does not multiply the variance of a crash.
"""

from __future__ import annotations

import numpy as np

from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.smoothing import previous
from stockcast_dagster.models.volatility.har_inputs import Inputs
from stockcast_dagster.models.volatility.realized import Days
from stockcast_dagster.models.volatility.regression import predict_parts, regress

# Per input: its typical coefficient with ranges, with closes only, and the penalty for leaving it.
# They are rounded from a pooled fit on the tuning tickers that docs/risk.md lists.
ORDINARY = {
    "constant": (-0.3, -0.15, 20),
    "range_today": (0.15, 0.0, 1000),
    "range_days": (0.15, 0.1, 1000),
    "realized_week": (0.6, 0.25, 1000),
    "realized_month": (0.0, 0.6, 1000),
    "direction": (-0.4, -0.55, 1000),
}
NEWS = {
    "constant": (-1.9, -2.2, 5),
    "range_fortnight": (0.5, 0.1, 60),
    "volume": (1.1, 1.1, 60),
    "quiet_volume": (0.8, 0.0, 60),
    "jump_today": (-0.55, 0.0, 60),
    "jumps_lately": (-0.65, -0.1, 60),
    "last_quarter": (0.8, 0.65, 60),
    "other_quarters": (0.2, 0.25, 60),
    "last_year": (0.45, 0.6, 60),
    "year_before": (0.3, 0.35, 60),
    "day_or_week_off": (0.4, 0.15, 60),
    "season": (0.65, 0.8, 60),
}


def fit(days: Days, inputs: Inputs, end: int) -> Floats:
    """Coefficients from the first `end` bars."""
    outcomes = (days.traded(days.realized) / previous(inputs.level))[1:end]
    with_ranges, closes_only, penalty = np.array([*ORDINARY.values(), *NEWS.values()]).T
    typical = with_ranges if days.scale.has_ranges else closes_only
    return regress(_parts(inputs), outcomes, typical, penalty)


def predict(inputs: Inputs, params: Floats) -> Floats:
    return inputs.level * predict_parts(_parts(inputs), params).sum(axis=0)


def predict_ordinary(inputs: Inputs, params: Floats) -> Floats:
    """The variance if no news comes."""
    return inputs.level * predict_parts(_parts(inputs), params)[0]


def _parts(inputs: Inputs) -> list[Floats]:
    return [
        np.array([inputs.ordinary[name] for name in ORDINARY]),
        np.array([inputs.news[name] for name in NEWS]),
    ]
