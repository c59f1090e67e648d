"""Turns a partition's point forecasts into its rows of `forecasts` and `metrics`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import polars as pl
import polars.selectors as cs

from stockcast_dagster.evaluation import metrics, significance
from stockcast_dagster.evaluation.intervals import interval_bounds
from stockcast_dagster.evaluation.risk import Risk
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.baselines import baseline_for
from stockcast_dagster.periods import Split
from stockcast_dagster.settings import Target

_CELL = {"model": pl.String, "target": pl.String, "horizon": pl.Int32}
_ORIGIN = {"origin_date": pl.Date, "origin_close": pl.Float64}
_FORECAST = dict.fromkeys(("forecast", "lower_80", "upper_80", "lower_95", "upper_95"), pl.Float64)
_FIGURES = (
    "mae", "rmse", "mape", "correlation", "r2", "cv_rmse_mean", "cv_rmse_std", "relative_rmse",
    "relative_rmse_low", "relative_rmse_high", "hit_rate", "hit_rate_p", "p_value",
    "p_value_worse", "coverage_80", "coverage_95",
)  # fmt: skip
LATEST = pl.Schema({**_CELL, **_ORIGIN, **_FORECAST})
FORECASTS = pl.Schema(
    {**_CELL, "date": pl.Date, **_ORIGIN, "fold": pl.Int32, "actual": pl.Float64, **_FORECAST}
)
METRICS = pl.Schema(
    {**_CELL, "test_start": pl.Date, "test_end": pl.Date, "n": pl.Int32}
    | dict.fromkeys(_FIGURES, pl.Float64)
)


@dataclass(frozen=True)
class Scores:
    """One ticker's results in one period. An undefined figure is null."""

    forecasts: pl.DataFrame
    """One row per model, target, horizon and day that has an outcome."""
    metrics: pl.DataFrame
    """One row per model, target and horizon."""
    latest: pl.DataFrame
    """The forecasts from the last bar."""


def score_partition(
    bars: Bars, split: Split, points: Mapping[tuple[str, str, int], Floats], risk: Risk | None
) -> Scores:
    """Add intervals to point forecasts and score them, every model on the same days.

    `points` has, for each model, target and horizon, one price per origin from the last training
    bar to the last bar. A figure that needs a baseline which is not among them is null.
    """
    tasks: dict[tuple[str, int], dict[str, Floats]] = {}
    for (model, target, horizon), prices in points.items():
        if prices.shape != (len(bars) - split.train_end + 1,):
            raise ValueError(f"{model} does not have one forecast per origin")
        tasks.setdefault((target, horizon), {})[model] = prices

    forecasts, scored, latest = [FORECASTS.to_frame()], [], []
    last = {"origin_date": bars.date[-1].item(), "origin_close": bars.close[-1]}
    for (target, horizon), models in tasks.items():
        kept, days = _test_days(bars, split, target, horizon)
        errors = {
            model: metrics.log_errors(days["actual"], prices[kept])
            for model, prices in models.items()
        }
        by_model = {}
        for model, prices in models.items():
            cell = {"model": model, "target": target, "horizon": horizon}
            bounds = interval_bounds(bars, split, cast(Target, target), horizon, prices, risk)
            said = {"forecast": prices, **bounds}
            tested = days | {name: values[kept] for name, values in said.items()}
            by_model[model] = tested
            scored.append(
                cell | _measure(tested, horizon) | _compare(errors, model, target, horizon)
            )
            latest.append(cell | last | {name: values[-1] for name, values in said.items()})
        forecasts.append(_frame(target, horizon, by_model))
    return Scores(
        _nulled(pl.concat(forecasts)),
        _nulled(pl.DataFrame(scored, METRICS)),
        _nulled(pl.DataFrame(latest, LATEST)),
    )


def _test_days(bars: Bars, split: Split, target: str, horizon: int) -> tuple[Any, dict[str, Any]]:
    """Which of a model's forecasts have an outcome, and what is known of those days."""
    actual = getattr(bars, target)
    kept = np.flatnonzero(~np.isnan(actual[split.train_end - 1 + horizon :]))
    origins = kept + split.train_end - 1
    rows = origins + horizon
    block = np.searchsorted(split.edges, origins + 1, side="right")
    return kept, {
        "date": bars.date[rows],
        "origin_date": bars.date[origins],
        "origin_close": bars.close[origins],
        "fold": np.where(rows < split.fit_end, block, np.nan),
        "actual": actual[rows],
    }


def _measure(days: dict[str, Any], horizon: int) -> dict[str, Any]:
    """The figures that need no other model."""
    actual, forecast, dates = days["actual"], days["forecast"], days["date"]
    if not len(dates):
        return {"n": 0}
    came, said = actual - days["origin_close"], forecast - days["origin_close"]
    moved = (came != 0) & (said != 0)
    rose, called_up = came[moved] > 0, said[moved] > 0
    return {
        "test_start": dates[0].item(),
        "test_end": dates[-1].item(),
        "n": len(dates),
        **metrics.accuracy(actual, forecast),
        **metrics.fold_spread(actual, forecast, days["fold"]),
        "hit_rate": float((rose == called_up).mean()) if moved.any() else None,
        "hit_rate_p": significance.pesaran_timmermann(rose, called_up, horizon),
        "coverage_80": metrics.coverage(actual, days["lower_80"], days["upper_80"]),
        "coverage_95": metrics.coverage(actual, days["lower_95"], days["upper_95"]),
    }


def _compare(
    errors: dict[str, Floats | None], model: str, target: str, horizon: int
) -> dict[str, Any]:
    """The figures that set a model's log errors against the baselines'."""
    ours, baseline = errors[model], errors.get(baseline_for(target))
    if ours is None or baseline is None or not baseline.any():
        return {}
    loss, baseline_loss = ours**2, baseline**2
    low, high = significance.rmse_ratio_interval(loss, baseline_loss, horizon)
    excess = [
        None if theirs is None else metrics.excess_loss(ours, theirs)
        for theirs in map(errors.get, significance.rivals(model, target))
    ]
    return {
        "relative_rmse": float(np.sqrt(loss.mean() / baseline_loss.mean())),
        "relative_rmse_low": low,
        "relative_rmse_high": high,
        **significance.edge(excess, horizon),
    }


def _frame(target: str, horizon: int, by_model: dict[str, dict[str, Any]]) -> pl.DataFrame:
    tests = list(by_model.values())
    columns = {name: np.concatenate([days[name] for days in tests]) for name in tests[0]}
    models = pl.Series(list(by_model)).gather(np.arange(len(tests)).repeat(len(tests[0]["date"])))
    frame = pl.DataFrame(columns, nan_to_null=True).with_columns(
        model=models, target=pl.lit(target), horizon=pl.lit(horizon)
    )
    return frame.select(pl.col(name).cast(kind) for name, kind in FORECASTS.items())


def _nulled(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.when(cs.float().is_finite()).then(cs.float()))
