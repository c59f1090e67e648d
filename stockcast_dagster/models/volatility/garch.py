"""GARCH(1,1) with a constant mean and Student's t shocks, fitted by `arch`."""

from __future__ import annotations

import warnings

import numpy as np

from stockcast_dagster.errors import Skip
from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.volatility.realized import Days
from stockcast_dagster.models.volatility.smoothing import smooth

MIN_RETURNS = 100
# mu, omega, alpha, beta and nu, for returns of unit variance.
TYPICAL = np.array([0.0, 0.02, 0.08, 0.9, 6.0])


def fit(days: Days, end: int, earlier: Floats | None) -> Floats:
    """Parameters from the first `end` bars. A refit that does not converge keeps `earlier`."""
    returns = days.traded(_standardised(days))[:end]
    # The optimiser magnifies rounding noise, which would make the fit depend on the price's unit.
    returns = returns[~np.isnan(returns)].round(6)
    if len(returns) < MIN_RETURNS:
        raise Skip(f"needs {MIN_RETURNS} training returns, has {len(returns)}")

    from arch import arch_model

    model = arch_model(returns, dist="t", rescale=False)
    for start in (TYPICAL if earlier is None else earlier, None):
        with warnings.catch_warnings(action="ignore"):
            result = model.fit(disp="off", starting_values=start, show_warning=False)
        if result.convergence_flag == 0:
            return np.asarray(result.params, np.float64)
    if earlier is None:
        raise Skip("its likelihood has no maximum that the optimiser can find")
    return earlier


def predict(days: Days, params: Floats) -> Floats:
    mu, omega, alpha, beta, _ = params
    beta = min(beta, 1 - 1e-9)
    news = omega + alpha * days.traded(_standardised(days) - mu) ** 2
    return days.scale.variance * smooth(news / (1 - beta), beta, 1.0)


def _standardised(days: Days) -> Floats:
    return days.returns / days.scale.variance**0.5
