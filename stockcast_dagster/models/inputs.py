"""What a learner sees and what it is asked, in units that mean the same in every market.

Everything here is causal: the value at row t uses nothing after row t.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.smoothing import smooth

DECAY = 0.94
# Bars that the volatility needs before it is worth dividing by.
SETTLING_BARS = 10
# Inputs and labels are cut off at this many volatilities, so that no one day steers a fit.
LIMIT = 5.0


def lagged(values: Floats, lags: int) -> Floats:
    """Row t holds `values[t]`, `values[t - 1]` and so on, with NaN before the first value."""
    return sliding_window_view(np.r_[np.full(lags - 1, np.nan), values], lags)[:, ::-1]


def _recent_mean(values: Floats) -> Floats:
    """The exponentially weighted mean of the values so far that are not NaN, or 0 without any."""
    weights = smooth(np.where(np.isnan(values), np.nan, 1.0), DECAY, 0.0)
    return smooth(values, DECAY, 0.0) / np.where(weights > 0, weights, 1.0)


def _log_over_last_close(bars: Bars, values: Floats) -> Floats:
    return np.r_[np.nan, np.log(np.where(values > 0, values, np.nan)[1:] / bars.close[:-1])]


def _offset(logs: Floats, volatility: Floats) -> Floats:
    """The recent mean of `logs`, each cut off at `LIMIT` times the day before's usual size.

    The high of a day on which the price collapses would otherwise lift weeks of forecasts.
    """
    usual = np.r_[0.0, (volatility + _recent_mean(np.abs(logs)))[:-1]]
    limit = np.where((usual > 0) & (np.arange(len(logs)) >= SETTLING_BARS), LIMIT * usual, np.inf)
    return _recent_mean(np.clip(logs, -limit, limit))


def _tidy(values: Floats) -> Floats:
    # Rounding drops the last digits, which depend on the price's unit and would break a tree's
    # ties differently for pence and pounds.
    return np.clip(values, -LIMIT, LIMIT).round(4)


@dataclass(frozen=True)
class Scale:
    """The transform between a target's prices and the numbers that an estimator learns."""

    bars: Bars
    target: str
    volatility: Floats
    """The recent size of a day's log return. It is 0 until the close first moves."""
    offset: Floats
    """The recent log ratio of the target to the same day's close, so 0 for the close."""

    @classmethod
    def of(cls, bars: Bars, target: str) -> Scale:
        moves = np.nan_to_num(np.abs(_log_over_last_close(bars, bars.close)))
        # Absolute moves let one jump count for less than squares would. The floor keeps a
        # trading halt from making the next move look infinitely large.
        floor = 0.1 * np.cumsum(moves) / np.maximum(np.arange(len(bars)), 1)
        recent = np.r_[0.0, _recent_mean(moves[1:])]
        volatility = np.maximum(recent, floor) * np.sqrt(np.pi / 2)
        logs = np.log(getattr(bars, target) / bars.close)
        offset = _offset(logs, volatility) if logs.any() else logs
        return cls(bars, target, volatility, offset)

    def standardize(self, logs: Floats) -> Floats:
        """Divide each row of `logs` by that row's volatility."""
        return _tidy((logs.T / np.where(self.volatility > 0, self.volatility, np.inf)).T)

    def labels(self, horizon: int) -> Floats:
        """Each row's log(target `horizon` bars later / close), less the offset, in volatilities.

        It is NaN where that bar is past the last one or lacks the target, and before any move.
        """
        later = np.r_[getattr(self.bars, self.target), np.full(horizon, np.nan)][horizon:]
        logs = (np.log(later / self.bars.close) - self.offset) / np.sqrt(horizon)
        return np.where(self.volatility > 0, self.standardize(logs), np.nan)

    def prices(self, labels: Floats, origins: np.ndarray, horizon: int) -> Floats:
        """The prices that forecast `labels` stand for."""
        move = np.clip(labels, -LIMIT, LIMIT) * self.volatility[origins] * np.sqrt(horizon)
        return self.bars.close[origins] * np.exp(self.offset[origins] + move)


@dataclass(frozen=True)
class Inputs(ABC):
    """A way to describe each origin to an estimator."""

    @property
    def history(self) -> int:
        """The bars before an origin that its row reads."""
        return 1

    @abstractmethod
    def names(self) -> list[str]:
        """One name per entry of the last axis of `rows`."""

    @abstractmethod
    def rows(self, scale: Scale) -> Floats:
        """One row per bar, with NaN for what the bars lack."""


def _target_lags(scale: Scale, lags: int) -> Floats:
    returns = _log_over_last_close(scale.bars, getattr(scale.bars, scale.target))
    return scale.standardize(lagged(returns, lags) - scale.offset[:, None])


@dataclass(frozen=True)
class Lags(Inputs):
    """The target's last log ratios to the close before, newest first: (bars, lags)."""

    lags: int

    @property
    def history(self) -> int:
        return self.lags

    def names(self) -> list[str]:
        return [f"lag_{lag + 1}" for lag in range(self.lags)]

    def rows(self, scale: Scale) -> Floats:
        return _target_lags(scale, self.lags)


@dataclass(frozen=True)
class Steps(Inputs):
    """The same ratios as a sequence for a recurrent network, oldest first: (bars, steps, 1)."""

    steps: int

    @property
    def history(self) -> int:
        return self.steps

    def names(self) -> list[str]:
        return ["target"]

    def rows(self, scale: Scale) -> Floats:
        return _target_lags(scale, self.steps)[:, ::-1, None]


@dataclass(frozen=True)
class BarRatios(Inputs):
    """The origin's prices as log ratios to the close before, and its log change in volume."""

    def names(self) -> list[str]:
        return ["open", "high", "low", "close", "volume"]

    def rows(self, scale: Scale) -> Floats:
        bars = scale.bars
        prices = (bars.open, bars.high, bars.low, bars.close)
        ratios = np.column_stack([_log_over_last_close(bars, values) for values in prices])
        # Vendors write a volume of zero for "unknown".
        volume = np.diff(np.log(np.where(bars.volume > 0, bars.volume, np.nan)), prepend=np.nan)
        return np.column_stack([scale.standardize(ratios), _tidy(volume)])
