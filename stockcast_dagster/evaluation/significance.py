"""Tests of whether a forecast's edge is more than luck. An undefined figure is None."""

from __future__ import annotations

from math import erfc, sqrt

import numpy as np
from numpy.typing import NDArray

from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.baselines import BASELINES, baseline_for


def rivals(model: str, target: str) -> tuple[str, ...]:
    """What a model must beat, its baseline first. A share that rose is not a model's skill."""
    if model in BASELINES:
        return ()
    return (baseline_for(target), "drift") if target == "close" else (baseline_for(target),)


def edge(excess_losses: list[Floats | None], horizon: int) -> dict[str, float | None]:
    """`p_value` and `p_value_worse`, from each day's loss less that of each of `rivals`."""
    better = [None if loss is None else diebold_mariano(loss, horizon) for loss in excess_losses]
    known = [p for p in better if p is not None]
    baseline = excess_losses[0] if excess_losses else None
    return {
        "p_value": max(known) if known and len(known) == len(better) else None,
        "p_value_worse": None if baseline is None else diebold_mariano(-baseline, horizon),
    }


def diebold_mariano(excess_loss: Floats, horizon: int) -> float | None:
    """The one-sided p-value for a mean below zero, with Harvey, Leybourne and Newbold's
    small-sample correction. It is 1 when the losses are the same on every day."""
    from scipy.special import stdtr

    error = _standard_error(excess_loss, horizon)
    if error is None:
        return None
    if error == 0:
        return None if excess_loss.any() else 1.0
    return float(stdtr(len(excess_loss) - 1, excess_loss.mean() / error))


def rmse_ratio_interval(
    loss: Floats, baseline_loss: Floats, horizon: int
) -> tuple[float, float] | tuple[None, None]:
    """A 95% interval for the ratio of two RMSEs, by the delta method on its logarithm."""
    from scipy.special import stdtrit

    ours, theirs = loss.mean(), baseline_loss.mean()
    if ours == 0 or theirs == 0:
        return None, None
    error = _standard_error((loss / ours - baseline_loss / theirs) / 2, horizon)
    if error is None:
        return None, None
    ratio, reach = sqrt(ours / theirs), float(np.exp(stdtrit(len(loss) - 1, 0.975) * error))
    return ratio / reach, ratio * reach


def pesaran_timmermann(
    rose: NDArray[np.bool_], called_up: NDArray[np.bool_], horizon: int
) -> float | None:
    """The one-sided p-value for calling directions better than chance.

    The statistic equals the root of n times the correlation of the two. Moves over several
    sessions overlap, so its variance is then widened by Bartlett's formula.
    """
    days = len(rose)
    if days < 2 * horizon:
        return None
    came, said = (_autocovariances(up.astype(float), horizon) for up in (rose, called_up))
    variance = came[0] * said[0] + 2 * max(float(came[1:] @ said[1:]), 0)
    if variance == 0:
        return None
    covariance = (rose & called_up).mean() - rose.mean() * called_up.mean()
    return erfc(covariance * sqrt(days / variance / 2)) / 2


def _standard_error(values: Floats, horizon: int) -> float | None:
    """Of the mean of daily values that overlap by `horizon` - 1 days."""
    days = len(values)
    if days < 2 * horizon:
        return None
    if np.ptp(values) == 0:
        return 0.0
    covariances = _autocovariances(values, horizon)
    overlap = covariances[1:]
    # Diebold and Mariano's plain sum can come out negative. Newey and West's tapered one cannot,
    # but it understates a real overlap. The larger of the two errs toward no evidence.
    tapered = overlap @ (1 - np.arange(1, horizon) / horizon)
    variance = covariances[0] + 2 * max(overlap.sum(), tapered)
    return sqrt(variance / (days + 1 - 2 * horizon + horizon * (horizon - 1) / days))


def _autocovariances(values: Floats, lags: int) -> Floats:
    centred, days = values - values.mean(), len(values)
    return np.array([centred[lag:] @ centred[: days - lag] for lag in range(lags)]) / days
