"""Seeded synthetic prices for tests."""

import datetime as dt

import numpy as np
import polars as pl


def make_prices(bars=400, seed=0, *, start=dt.date(2018, 1, 1), autocorrelation=0.0, drift=0.0):
    """A Gaussian walk on weekdays, with the columns of `prices` less the ticker."""
    rng = np.random.default_rng(seed)
    returns = rng.normal(0, 0.01, bars)
    for day in range(1, bars):
        returns[day] += autocorrelation * returns[day - 1]
    close = 100 * np.exp(np.cumsum(returns + drift))
    open_ = np.r_[100, close[:-1]] * np.exp(rng.normal(0, 0.003, bars))
    return pl.DataFrame(
        {
            "date": np.busday_offset(start, np.arange(bars), roll="forward"),
            "open": open_,
            "high": np.maximum(open_, close) * np.exp(np.abs(rng.normal(0, 0.004, bars))),
            "low": np.minimum(open_, close) * np.exp(-np.abs(rng.normal(0, 0.004, bars))),
            "close": close,
            "adj_close": close,
            "volume": np.round(rng.lognormal(14, 0.3, bars)),
        }
    )
