"""GARCH(1,1) with a constant mean and Student's t shocks, by maximum likelihood."""

from __future__ import annotations

from math import lgamma, log, pi

import numpy as np

from stockcast_dagster.errors import Skip
from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.smoothing import previous, smooth
from stockcast_dagster.models.volatility.realized import Days

MIN_RETURNS = 100
# mu, omega, alpha, beta and nu, for returns of unit variance.
TYPICAL = np.array([0.0, 0.02, 0.08, 0.9, 6.0])
# The optimiser works on 1 / nu, in which the likelihood is nearer to a parabola.
BOUNDS = [(None, None), (1e-8, 10), (0, 1), (0, 1), (1 / 500, 1 / 2.05)]
PERSISTENCE = np.array([0.0, 0, 1, 1, 0])
# The weights of the first squared returns, whose mean stands for the days before them.
BACKCAST = 0.94 ** np.arange(75)


def fit(days: Days, end: int, earlier: Floats | None) -> Floats:
    """Parameters from the first `end` bars. A refit that does not converge keeps `earlier`."""
    returns = days.traded(_standardised(days))[:end]
    # The optimiser magnifies rounding noise, which would make the fit depend on the price's unit.
    returns = returns[~np.isnan(returns)].round(6)
    if len(returns) < MIN_RETURNS:
        raise Skip(f"needs {MIN_RETURNS} training returns, has {len(returns)}")

    from scipy.optimize import minimize

    backcast = np.average((returns[: len(BACKCAST)] - returns.mean()) ** 2, weights=BACKCAST)
    at_most_one = {
        "type": "ineq",
        "fun": lambda x: 1 - PERSISTENCE @ x,
        "jac": lambda _: -PERSISTENCE,
    }
    for start in (TYPICAL,) if earlier is None else (earlier, TYPICAL):
        found = minimize(
            loss_and_slope,
            _invert_last(start),
            (returns, backcast),
            "SLSQP",
            jac=True,
            bounds=BOUNDS,
            constraints=at_most_one,
            tol=1e-9,
        )
        if found.success:
            return _invert_last(found.x)
    if earlier is None:
        raise Skip("its likelihood has no maximum that the optimiser can find")
    return earlier


def loss_and_slope(x: Floats, returns: Floats, backcast: float) -> tuple[float, Floats]:
    """Minus the mean log likelihood at mu, omega, alpha, beta and 1 / nu, and its gradient."""
    from scipy.signal import lfilter
    from scipy.special import digamma

    mu, omega, alpha, beta, nu = _invert_last(x).tolist()
    errors = returns - mu
    squares = errors**2
    news = previous(squares, backcast)
    variance, _ = lfilter([1.0], [1, -beta], omega + alpha * news, zi=[beta * backcast])
    sizes = squares / ((nu - 2) * variance)
    tail, shares = np.log1p(sizes).mean(), sizes / (1 + sizes)
    constant = lgamma(nu / 2) - lgamma((nu + 1) / 2) + log(pi * (nu - 2)) / 2
    loss = constant + (np.log(variance).mean() + (nu + 1) * tail) / 2

    # A change in one day's variance carries into the later ones, so its effect is summed backwards.
    effect = lfilter([1.0], [1, -beta], ((1 - (nu + 1) * shares) / variance)[::-1])[::-1]
    by_mu = (nu + 1) * errors @ (1 / ((nu - 2) * variance + squares))
    by_mu += alpha * effect[1:] @ errors[:-1]
    sums = [-2 * by_mu, effect.sum(), effect @ news, effect @ previous(variance, backcast)]
    by_nu = digamma(nu / 2) - digamma((nu + 1) / 2) + tail
    by_nu += (1 - (nu + 1) * shares.mean()) / (nu - 2)
    return loss, np.append(np.divide(sums, len(returns)), -by_nu * nu**2) / 2


def _invert_last(params: Floats) -> Floats:
    return np.append(params[:-1], 1 / params[-1])


def predict(days: Days, params: Floats) -> Floats:
    mu, omega, alpha, beta, _ = params
    beta = min(beta, 1 - 1e-9)
    news = omega + alpha * days.traded(_standardised(days) - mu) ** 2
    return days.scale.variance * smooth(news / (1 - beta), beta, 1.0)


def _standardised(days: Days) -> Floats:
    return days.returns / days.scale.variance**0.5
