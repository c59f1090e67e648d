"""Checks, on synthetic bars, that a model's forecasts use nothing after their origins."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from stockcast_dagster.errors import Skip, describe
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.contract import Choice, Fitted, Model, Origins, Task
from stockcast_dagster.settings import Target

FIELDS = ("open", "high", "low", "close", "volume")
ORIGINS = 40
# A model that skips one of these training windows is given the next.
TRAINING_BARS = (250, 1500, 10_000)
# Bars after the last origin, so that a model that reads them does so without an IndexError.
SPARE_BARS = 60
# Relative differences that count as none: for arrays of the same shape, and for other shapes,
# where single-precision sums may be taken in another order.
SAME, SAME_IN_ANOTHER_SHAPE = 1e-9, 1e-6


class ContractError(Exception):
    """A model's scores could not be trusted. The message says why."""


class LookAheadError(ContractError):
    """A forecast depends on bars after its origin."""


def check_look_ahead(model: Model, target: Target, horizon: int, seed: int) -> None:
    """Raise `LookAheadError` if a forecast changes when later bars change or are taken away.

    A model that cannot be checked, because it skips the bars or does not repeat its own forecasts,
    gets a plain `ContractError`. Any other error is the model's own.
    """
    trial = _begin(model, Task(target, horizon, seed))
    _check_repeatable(trial)
    other = _synthetic_bars(len(trial.bars), 1)
    for origin in trial.origins.tolist():
        _check_changed(trial, origin, other)
    for origin in trial.origins.tolist():
        _check_cut(trial, origin)
    _check_gaps(trial, other)
    stored = model.load(trial.fitted.to_bytes()).predict(trial.bars, trial.origins)
    if _differ(stored, trial.forecasts, SAME):
        raise ContractError("it forecasts otherwise after `to_bytes` and `load` than before")


@dataclass(frozen=True)
class _Trial:
    model: Model
    task: Task
    choice: Choice
    fitted: Fitted
    bars: Bars
    origins: Origins
    forecasts: Floats

    def refit(self, bars: Bars) -> Fitted:
        return self.model.fit(bars[: self.origins[0] + 1], self.task, self.choice)


def _synthetic_bars(count: int, seed: int) -> Bars:
    """Prices with a strong pattern, so that a regularised model does use its inputs."""
    random = np.random.default_rng(seed)
    returns = np.convolve(random.normal(0, 0.01, count), [1, 0.6, 0.3])[:count]
    close = 100 * np.exp(np.cumsum(returns))
    open_ = np.r_[100, close[:-1]] * random.lognormal(0, 0.003, count)
    return Bars(
        np.busday_offset(np.datetime64("2001-01-01"), np.arange(count)),
        open_,
        np.maximum(open_, close) * np.exp(random.exponential(0.004, count)),
        np.minimum(open_, close) / np.exp(random.exponential(0.004, count)),
        close,
        np.round(random.lognormal(14, 0.3, count)),
    )


def _begin(model: Model, task: Task) -> _Trial:
    for size in TRAINING_BARS:
        train_end = size + task.horizon
        bars = _synthetic_bars(train_end + ORIGINS + task.horizon + SPARE_BARS, 0)
        try:
            choice = model.choose(bars[:train_end], task.target, task.seed)
            fitted = model.fit(bars[:train_end], task, choice)
        except Skip as skip:
            reason = describe(skip)
            continue
        origins = train_end - 1 + np.arange(ORIGINS)
        forecasts = np.array(fitted.predict(bars, origins), np.float64)
        if forecasts.shape != origins.shape or not np.isfinite(forecasts).all():
            raise ContractError("it did not give one finite forecast per origin")
        return _Trial(model, task, choice, fitted, bars, origins, forecasts)
    raise ContractError(f"it cannot be checked for look-ahead, as it skips the test bars: {reason}")


def _differ(got: Floats, expected: Floats, tolerance: float) -> bool:
    return not np.allclose(got, expected, rtol=tolerance, atol=0, equal_nan=True)


def _check_repeatable(trial: _Trial) -> None:
    for fitted in (trial.fitted, trial.refit(trial.bars)):
        if _differ(fitted.predict(trial.bars, trial.origins), trial.forecasts, SAME):
            raise ContractError(
                "it is not deterministic: the same bars and seed gave other forecasts. "
                "Seed every random choice from `task.seed`, and keep no state between calls"
            )


def _check_changed(trial: _Trial, origin: int, other: Bars) -> None:
    """Replace the bars after `origin` with others that start with a jump, up or down in turn."""
    jump = (1.5 if origin % 2 else 0.6) * trial.bars.close[origin] / other.close[origin]
    known = trial.origins <= origin
    changed = {
        name: np.r_[
            getattr(trial.bars, name)[: origin + 1], getattr(other, name)[origin + 1 :] * jump
        ]
        for name in FIELDS
    }

    def moves(names: tuple[str, ...]) -> bool:
        bars = replace(trial.bars, **{name: changed[name] for name in names})
        # One new fit exposes a model that remembers its first answers.
        fitted = trial.refit(bars) if origin == trial.origins[0] else trial.fitted
        forecasts = np.asarray(fitted.predict(bars, trial.origins))
        return _differ(forecasts[known], trial.forecasts[known], SAME)

    if moves(FIELDS):
        culprits = " or ".join(name for name in FIELDS if moves((name,))) or "bars"
        raise LookAheadError(
            f"it looks ahead: its forecast of the {trial.task.target} changed when only the "
            f"{culprits} after the forecast's origin changed. `predict` may use nothing after an "
            "origin, not even for scaling"
        )


def _check_gaps(trial: _Trial, other: Bars) -> None:
    """Leave some origins with only a close, which exposes filling gaps from later bars."""
    gaps = trial.origins[1::5]
    blank = np.isin(np.arange(len(trial.bars)), gaps)
    blanked = {
        name: np.where(blank, np.nan, getattr(trial.bars, name))
        for name in FIELDS
        if name != "close"
    }
    bars = replace(trial.bars, **blanked)
    try:
        forecasts = np.array(trial.fitted.predict(bars, trial.origins), np.float64)
    except Exception:
        # A model that cannot take gaps fails on prices that have them, and serves for the rest.
        return
    for origin in gaps.tolist():
        _check_changed(replace(trial, bars=bars, forecasts=forecasts), origin, other)


def _check_cut(trial: _Trial, origin: int) -> None:
    """Forecast from `origin` alone, as the last bar, which is how a live forecast is made."""
    try:
        alone = trial.fitted.predict(trial.bars[: origin + 1], np.array([origin]))
    except IndexError as error:
        raise LookAheadError(
            f"it looks ahead: it cannot forecast from the last bar ({describe(error)})"
        ) from error
    if _differ(alone, trial.forecasts[trial.origins == origin], SAME_IN_ANOTHER_SHAPE):
        raise LookAheadError(
            f"it looks ahead: its forecast of the {trial.task.target} changed when the later bars "
            "and the other origins were taken away"
        )
