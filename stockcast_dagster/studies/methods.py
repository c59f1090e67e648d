"""The ways in which a protocol tests a model. The estimators and measures are the platform's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stockcast_dagster.errors import Skip
from stockcast_dagster.evaluation import metrics
from stockcast_dagster.evaluation.scoring import score_partition
from stockcast_dagster.evaluation.significance import rivals
from stockcast_dagster.evaluation.walk_forward import Trained, walk_forward
from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.baselines import baseline_for
from stockcast_dagster.models.contract import Model, Origins, Task
from stockcast_dagster.models.inputs import lagged
from stockcast_dagster.models.learner import Estimator, Regression
from stockcast_dagster.models.neural.estimator import FittedNetwork, NetworkEstimator
from stockcast_dagster.models.registry import builtin_class
from stockcast_dagster.studies.protocol import FIVE_SEEDS, ONE_SEED, Method, Run, Sample

WALK_MEASURES = (
    "n", "mae", "rmse", "mape", "correlation", "r2", "cv_rmse_mean", "cv_rmse_std",
    "relative_rmse", "relative_rmse_low", "relative_rmse_high", "hit_rate", "p_value",
    "p_value_worse",
)  # fmt: skip


@dataclass(frozen=True)
class Walk(Method):
    """The default protocol, for a built-in model or a `variant` of it."""

    name: str
    variant: Model | None = None

    @property
    def model(self) -> Model:
        return self.variant or builtin_class(self.name)()

    @property
    def seeds(self) -> tuple[int, ...]:
        return FIVE_SEEDS if self.model.library == "keras" else ONE_SEED

    def run(self, sample: Sample, seed: int) -> Run:
        bars, target = sample.bars, sample.target
        others = {baseline_for(target), *rivals(self.name, target)} - {self.name}
        walks = {self.name: self, **{name: Walk(name) for name in others}}
        fits = {name: walk._train(sample, seed) for name, walk in walks.items()}
        points = {(name, str(target), 1): fit.forecast(bars) for name, fit in fits.items()}
        scores = score_partition(bars, sample.split, points, None).metrics
        measures = scores.filter(model=self.name).select(WALK_MEASURES).row(0, named=True)
        own, details = fits[self.name], {}
        if "search" in own.choice:
            # The order was chosen on the first window, so its residuals are checked there too.
            first = self.model.fit(bars[: sample.train_end], Task(target), own.choice)
            details = first.details() | {"search": own.choice["search"]}
        return Run(own.spec, sample.test_rows, own.backtest, measures, details)

    def _train(self, sample: Sample, seed: int) -> Trained:
        trained = walk_forward(self.model, sample.bars, sample.split, sample.target, [1], seed)[1]
        if isinstance(trained, Skip):
            raise trained
        return trained


@dataclass(frozen=True)
class Baseline(Method):
    """A baseline on the last bars, for a published protocol that had none."""

    name: str

    def run(self, sample: Sample, seed: int) -> Run:
        spec, forecast = _baseline(self.name, sample, sample.test_rows)
        return _tested(spec, sample, sample.test_rows, forecast)


@dataclass(frozen=True)
class SameDay:
    """Fields of the very bar whose price is asked for. They are not known the day before."""

    fields: tuple[str, ...]

    def rows(self, sample: Sample) -> Floats:
        return np.column_stack([getattr(sample.bars, name) for name in self.fields])


@dataclass(frozen=True)
class Previous:
    """The last prices before a bar: newest first, or as a sequence for a recurrent network."""

    days: int
    sequence: bool = False

    def rows(self, sample: Sample) -> Floats:
        lags = lagged(np.r_[np.nan, sample.prices[:-1]], self.days)
        return lags[:, ::-1, None] if self.sequence else lags


@dataclass(frozen=True)
class OnLevels(Method):
    """One fit of an estimator to price levels. A network sees them min-max scaled."""

    spec: str
    estimator: Estimator
    inputs: SameDay | Previous
    shuffled: bool = False
    """Draw the test bars at random, so that most lie between training bars."""
    folds: int = 0
    """Also cross-validate over this many consecutive blocks of the whole period."""

    @property
    def seeds(self) -> tuple[int, ...]:
        return FIVE_SEEDS if isinstance(self.estimator, NetworkEstimator) else ONE_SEED

    def run(self, sample: Sample, seed: int) -> Run:
        from sklearn.model_selection import KFold, train_test_split

        x, y = self.inputs.rows(sample), sample.prices
        usable = np.flatnonzero(np.isfinite(x).reshape(len(x), -1).all(axis=1))
        train, test = train_test_split(
            usable, test_size=sample.window.test_bars, shuffle=self.shuffled, random_state=seed
        )
        test = np.sort(test)
        fit, forecast = self._fit(x[train], y[train], x[test], seed)
        details = {"weights": fit.weights} if isinstance(fit, FittedNetwork) else {}
        run = _tested(self.spec, sample, test, forecast, details)
        if self.folds:
            x, y = x[usable], y[usable]
            held_out, fold = np.empty((2, len(y)))
            for block, (rest, own) in enumerate(KFold(self.folds).split(y)):
                held_out[own], fold[own] = self._fit(x[rest], y[rest], x[own], seed)[1], block
            run.measures.update(metrics.fold_spread(y, held_out, fold))
        return run

    def _fit(self, x: Floats, y: Floats, asked: Floats, seed: int) -> tuple[Regression, Floats]:
        low, span = 0.0, 1.0
        if isinstance(self.estimator, NetworkEstimator):
            low, span = y.min(), np.ptp(y) or 1.0
        fit = self.estimator.fit((x - low) / span, (y - low) / span, seed)
        return fit, low + span * np.asarray(fit.predict((asked - low) / span), np.float64)


@dataclass(frozen=True)
class LevelArima(Method):
    """ARIMA on price levels, fitted once. By default it has the study's order and no drift, and
    forecasts every test bar from the last training bar."""

    by_aic: bool = False
    drift: bool = False
    one_step: bool = False

    def run(self, sample: Sample, seed: int) -> Run:
        from stockcast_dagster.models import arima_search

        order, rows = sample.window.arima_order, sample.test_rows
        assert order is not None
        training, details = sample.prices[: sample.train_end], {}
        if self.by_aic:
            found = arima_search.search(training, d=order[1])
            process, details = found.best, {"search": found.rows}
        else:
            process = arima_search.fit(training, order)
        if not self.drift:
            process = replace(process, params=(0.0, *process.params[1:]))
        if self.one_step:
            manner, forecast = "one step", process.forecast(sample.prices, rows - 1)
        else:
            manner, forecast = "one long forecast", process.long_forecast(training, len(rows))
        spec = f"{process.spec}{' with drift' if self.drift else ''}, {manner}"
        checks = {"order": process.order, **process.diagnostics(training)}
        return _tested(spec, sample, rows, forecast, {**details, **checks})


def _baseline(name: str, sample: Sample, rows: Origins) -> tuple[str, Floats]:
    fit = builtin_class(name)().fit(sample.bars[: sample.train_end], Task(sample.target), {})
    return fit.spec, fit.predict(sample.bars, rows - 1)


def _tested(
    spec: str,
    sample: Sample,
    rows: Origins,
    forecast: Floats,
    details: dict[str, Any] | None = None,
) -> Run:
    """Score a published protocol's forecasts, and set them against the baseline on their days."""
    actual, later = sample.prices[rows], rows > 0
    baseline = _baseline(baseline_for(sample.target), sample, rows[later])[1]
    ours, theirs = (metrics.log_errors(actual[later], said) for said in (forecast[later], baseline))
    relative = None
    if ours is not None and theirs is not None and theirs.any():
        relative = float(np.linalg.norm(ours) / np.linalg.norm(theirs))
    measures = {"n": len(rows), **metrics.accuracy(actual, forecast), "relative_rmse": relative}
    return Run(spec, rows, forecast, measures, details or {})
