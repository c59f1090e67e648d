"""Prediction intervals around any model's forecasts."""

from __future__ import annotations

import numpy as np

from stockcast_dagster.evaluation.risk import Risk
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.volatility.smoothing import previous, smooth
from stockcast_dagster.periods import Split
from stockcast_dagster.settings import Target


def interval_bounds(
    bars: Bars, split: Split, target: Target, horizon: int, forecast: Floats, risk: Risk | None
) -> dict[str, Floats]:
    """`lower_80`, `upper_80`, `lower_95` and `upper_95`, aligned with `forecast`.

    `forecast` has one price per origin, from the last training bar to the last bar.
    """
    first = split.train_end - 1
    forward, back = (np.log, np.exp) if risk else (np.asarray, np.asarray)
    close = forward(bars.close)
    variance = risk.variance if risk else smooth((close - previous(close)) ** 2, 0.94, 0.0)
    scale = np.sqrt(variance * horizon)
    centre = np.r_[close[:first], forward(forecast)]
    errors = np.abs(forward(getattr(bars, target)) - previous(centre, rows=horizon))
    scores = errors / previous(np.where(scale > 0, scale, np.nan), rows=horizon)
    known = scores[: first + 1][~np.isnan(scores[: first + 1])]
    bounds, width = {}, np.zeros(len(forecast))
    for level in (80, 95):
        quantile = float(np.quantile(np.r_[known, 2.0], level / 100))
        path = [quantile]
        for score in scores[first + 1 :].tolist():
            if score >= 0:
                quantile *= 1 + 0.02 * (
                    (score > path[max(len(path) - horizon, 0)]) - 1 + level / 100
                )
            path.append(quantile)
        width = np.maximum(width, np.array(path) * scale[first:])
        bounds[f"lower_{level}"] = back(centre[first:] - width)
        bounds[f"upper_{level}"] = back(centre[first:] + width)
    return bounds
