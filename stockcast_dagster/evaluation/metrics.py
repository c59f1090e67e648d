"""Measures of accuracy. One that the data leave undefined is None, never NaN or infinity."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from stockcast_dagster.models.bars import Floats

# A log error this small is the rounding of a forecast's arithmetic.
ROUNDING = 1e-12


def accuracy(actual: ArrayLike, forecast: ArrayLike) -> dict[str, float | None]:
    """`mae`, `rmse`, `mape` (a fraction), `correlation` and `r2`, on prices."""
    came, said = np.asarray(actual, np.float64), np.asarray(forecast, np.float64)
    if came.ndim != 1 or came.shape != said.shape:
        raise ValueError(f"need one forecast per actual, not shapes {said.shape} and {came.shape}")
    figures = dict.fromkeys(("mae", "rmse", "mape", "correlation", "r2"), np.nan)
    if len(came):
        with np.errstate(all="ignore"):
            errors = np.abs(said - came)
            squared = (errors**2).mean()
            figures["mae"] = errors.mean()
            figures["rmse"] = np.sqrt(squared)
            figures["mape"] = (errors / np.abs(came)).mean()
            if _varies(came):
                figures["r2"] = 1 - squared / came.var()
                if _varies(said):
                    figures["correlation"] = np.corrcoef(came, said)[0, 1]
    return {name: finite(value) for name, value in figures.items()}


def fold_spread(actual: Floats, forecast: Floats, fold: Floats) -> dict[str, float | None]:
    """The mean and deviation of the folds' RMSEs. Days whose fold is NaN are left out."""
    with np.errstate(all="ignore"):
        squared = (forecast - actual) ** 2
        rmses = np.sqrt([squared[fold == k].mean() for k in np.unique(fold[~np.isnan(fold)])])
        mean, deviation = (rmses.mean(), rmses.std()) if len(rmses) else (np.nan, np.nan)
    return {"cv_rmse_mean": finite(mean), "cv_rmse_std": finite(deviation)}


def log_errors(actual: Floats, forecast: Floats) -> Floats | None:
    """log(forecast / actual), or None if there are no days or a price is at or below zero."""
    if not len(actual) or not ((actual > 0).all() and (forecast > 0).all()):
        return None
    errors = np.log(forecast) - np.log(actual)
    return np.where(np.abs(errors) < ROUNDING, 0.0, errors)


def excess_loss(errors: Floats, rival: Floats) -> Floats:
    """Each day's squared log error less a rival's: zero where the forecasts are the same."""
    return np.where(np.abs(errors - rival) < ROUNDING, 0.0, errors**2 - rival**2)


def coverage(actual: Floats, lower: Floats, upper: Floats) -> float | None:
    """The share of days inside the interval, among those that have one."""
    bounded = np.isfinite(lower) & np.isfinite(upper)
    inside = (lower <= actual) & (actual <= upper)
    return float(inside[bounded].mean()) if bounded.any() else None


def finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _varies(prices: Floats) -> bool:
    return bool(np.ptp(prices) > ROUNDING * np.abs(prices).max())
