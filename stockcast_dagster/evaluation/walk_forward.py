"""Fits a model block by block, and rolls the last fit over later bars."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from time import perf_counter
from typing import Any

import numpy as np

from stockcast_dagster.errors import Skip
from stockcast_dagster.models.arrays import pack, unpack
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.contract import Choice, Fitted, Model, Task
from stockcast_dagster.periods import Split
from stockcast_dagster.settings import Target


@dataclass(frozen=True)
class Trained:
    """A model's walk forward for one target and horizon, and its last fit."""

    spec: str
    choice: Choice
    details: dict[str, Any]
    training_rows: int
    fit_seconds: float
    fit_end: int
    backtest: Floats
    """The blocks' forecasts, one per origin."""
    fitted: Fitted

    def forecast(self, bars: Bars) -> Floats:
        """One price per origin, from the end of the first training window to the last bar."""
        rolled = _predict(self.fitted, bars, range(self.fit_end - 1, len(bars)))
        return np.concatenate([self.backtest, rolled])

    def to_bytes(self) -> bytes:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        fitted = np.frombuffer(values.pop("fitted").to_bytes(), np.uint8)
        backtest = values.pop("backtest")
        return pack(values, backtest=backtest, fitted=fitted)

    @classmethod
    def from_bytes(cls, model: Model, data: bytes) -> Trained:
        values, arrays = unpack(data)
        fitted = model.load(arrays["fitted"].tobytes())
        return cls(**values, backtest=arrays["backtest"], fitted=fitted)


def check_applies(model: Model, bars: Bars, split: Split, target: Target) -> None:
    """Raise `Skip` if these prices rule the model out."""
    if np.isnan(getattr(bars, target)[: split.train_end]).mean() > 0.5:
        raise Skip(f"most training bars have no {target}")
    lowest = np.fmin(bars.close, bars.known(target))
    if model.needs_logs and (lowest <= 0).any():
        day = bars.date[np.argmax(lowest <= 0)]
        raise Skip(f"needs logs, and a price on {day} is at or below zero")


def walk_forward(
    model: Model, bars: Bars, split: Split, target: Target, horizons: Sequence[int], seed: int
) -> dict[int, Trained | Skip]:
    """Train for each horizon. One that the bars do not allow gets the reason instead."""
    started = perf_counter()
    try:
        check_applies(model, bars, split, target)
        choice = model.choose(bars[: split.train_end], target, seed)
    except Skip as skip:
        return dict.fromkeys(horizons, skip)
    choosing = perf_counter() - started
    results: dict[int, Trained | Skip] = {}
    for horizon in horizons:
        try:
            results[horizon] = _walk(
                model, bars, split, Task(target, horizon, seed), choice, choosing
            )
        except Skip as skip:
            results[horizon] = skip
    return results


def _walk(
    model: Model, bars: Bars, split: Split, task: Task, choice: Choice, choosing: float
) -> Trained:
    started = perf_counter()
    blocks = [
        _predict(model.fit(bars[: origins.start + 1], task, choice), bars[: origins.stop], origins)
        for origins in split.blocks
    ]
    last = model.fit(bars[: split.fit_end], task, choice)
    return Trained(
        spec=last.spec,
        choice=choice,
        details=last.details(),
        training_rows=int(last.training_rows),
        fit_seconds=choosing + perf_counter() - started,
        fit_end=split.fit_end,
        backtest=np.concatenate([np.empty(0), *blocks]),
        fitted=last,
    )


def _predict(fitted: Fitted, bars: Bars, origins: range) -> Floats:
    forecasts = np.asarray(fitted.predict(bars, np.array(origins, np.int64)), np.float64)
    if forecasts.shape != (len(origins),) or not np.isfinite(forecasts).all():
        raise ValueError("the model did not give one finite forecast per origin")
    return forecasts
