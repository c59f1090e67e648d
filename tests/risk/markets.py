"""Synthetic bars whose true variance is known, and the ways in which real bars fall short."""

from dataclasses import replace

import numpy as np

from stockcast_dagster.models.bars import Bars

PRICES = ("open", "high", "low", "close")


def clustered(count, seed=0, *, storm=(0, 0), earnings=0.0):
    """Bars from a path of 26 steps a day, and each day's true variance.

    Volatility wanders, is five times as high on the rows of `storm`, and every 65th night has a
    jump of `earnings` daily volatilities.
    """
    rng = np.random.default_rng(seed)
    level = np.convolve(rng.normal(0, 0.08, count), 0.98 ** np.arange(300))[:count]
    volatility = 0.012 * np.exp(level)
    volatility[slice(*storm)] *= 5
    night = volatility * np.where(np.arange(count) % 65 == 40, 0.4 + earnings, 0.4)
    steps = rng.normal(size=(count, 26)) * volatility[:, None] / 5
    steps[:, 0] = rng.normal(size=count) * night
    path = 100 * np.exp(steps.cumsum().reshape(count, 26))
    dates = np.busday_offset("2005-01-03", np.arange(count))
    volume = np.round(rng.lognormal(14, 0.2, count))
    bars = Bars(dates, path[:, 0], path.max(axis=1), path.min(axis=1), path[:, -1], volume)
    return bars, volatility**2 + night**2


def with_prices(bars, change):
    return replace(bars, **{name: change(getattr(bars, name)) for name in PRICES})


def closes_only(bars):
    missing = np.full(len(bars), np.nan)
    return replace(bars, open=missing, high=missing, low=missing, volume=missing)


def copied_closes(bars):
    return with_prices(bars, lambda _: bars.close)


def stale_opens(bars):
    opens = np.r_[bars.open[0], bars.close[:-1]]
    return replace(bars, open=opens, high=np.fmax(bars.high, opens), low=np.fmin(bars.low, opens))


def holes(bars):
    rng = np.random.default_rng(1)
    fields = {
        name: np.where(rng.random(len(bars)) < 0.15, np.nan, getattr(bars, name))
        for name in ("open", "high", "low", "volume")
    }
    return replace(bars, **fields)


def no_volume(bars):
    return replace(bars, volume=np.zeros(len(bars)))


def halted(bars, start=None, stop=None):
    """The price stands still from `start` to `stop`, and then goes on from where it was."""
    start, stop = (len(bars) // 2, len(bars) * 4 // 5) if start is None else (start, stop)
    last = bars.close[start]
    resumed = last / bars.close[stop - 1]
    return with_prices(
        bars, lambda x: np.r_[x[: start + 1], np.full(stop - start - 1, last), x[stop:] * resumed]
    )


def coarse_ticks(bars):
    return with_prices(bars, lambda x: np.ceil(x / 4))


def undeclared_split(bars):
    return with_prices(bars, lambda x: np.where(np.arange(len(x)) > len(x) // 3, x / 20, x))


FLAWS = (
    closes_only, copied_closes, stale_opens, holes, no_volume, halted, coarse_ticks,
    undeclared_split,
)  # fmt: skip
