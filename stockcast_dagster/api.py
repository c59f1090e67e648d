"""Stockcast for notebooks and scripts. It needs no Dagster, home or database."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from stockcast_dagster.errors import InputError, suggest
from stockcast_dagster.evaluation.partition import Result, evaluate_partition
from stockcast_dagster.evaluation.study import Study
from stockcast_dagster.evaluation.walk_forward import Trained
from stockcast_dagster.home import Home
from stockcast_dagster.ingest.frames import CleanPrices, clean_frame
from stockcast_dagster.ingest.sample import sample_prices
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.models.contract import Fitted
from stockcast_dagster.models.ensemble import combine
from stockcast_dagster.models.registry import ENSEMBLE, build_models
from stockcast_dagster.periods import DEFAULT_PERIODS
from stockcast_dagster.settings import Settings, load_settings, normalize_ticker, parse_section

__all__ = [
    "Evaluation",
    "InputError",
    "StoredModel",
    "evaluate",
    "forecast",
    "load_model",
    "sample_prices",
]


@dataclass(frozen=True)
class Evaluation:
    """Polars frames with the columns of the tables of the same names. One with no rows is empty."""

    metrics: pl.DataFrame
    forecasts: pl.DataFrame
    risk_metrics: pl.DataFrame
    risk_forecasts: pl.DataFrame
    stationarity: pl.DataFrame
    skipped: pl.DataFrame
    failures: pl.DataFrame
    price_issues: pl.DataFrame


def evaluate(prices: Any, **settings: Any) -> Evaluation:
    """Walk each model forward over a polars or pandas frame of daily prices, and score it.

    The keywords are the keys of `stockcast.toml`. `periods` replaces the default periods, and
    without it the one period is all of the prices.
    """
    study = _study(settings)
    cleaned = clean_frame(prices, study.settings)
    parts: dict[str, list[pl.DataFrame]] = defaultdict(list)
    for ticker, each in cleaned.items():
        parts["price_issues"].append(_labelled(pl.DataFrame(each.issues), ticker=ticker))
    for ticker, period, result in _results(study, cleaned, study.settings.periods):
        for name, frame in result.frames().items():
            parts[name].append(_labelled(frame, ticker=ticker, period=period))
    return Evaluation(*(_joined(parts[field.name]) for field in fields(Evaluation)))


def forecast(prices: Any, **settings: Any) -> pl.DataFrame:
    """Each model's forecasts from the last bar, with intervals, as in `next_forecasts`.

    A model that is skipped or fails has one row, with no forecast and its reason in `note`.
    """
    study = _study(settings)
    if (period := study.settings.live_period) is None:
        raise InputError('A forecast needs a period with no end, such as {"whole": {}}.')
    cleaned = clean_frame(prices, study.settings)
    parts = []
    for ticker, _, result in _results(study, cleaned, [period]):
        rows = []
        for row in result.scores.latest.to_dicts() if result.scores else []:
            session = cleaned[ticker].calendar.session_after(row["origin_date"], row["horizon"])
            rows.append(row | {"date": session.date, "note": session.note})
        for model, target, reason in [*result.reasons("skipped"), *result.reasons("failed")]:
            if model in study.names:
                rows.append({"model": model, "target": target, "forecast": None, "note": reason})
        parts.append(_labelled(pl.DataFrame(rows, infer_schema_length=None), ticker=ticker))
    return _joined(parts)


@dataclass(frozen=True)
class StoredModel:
    """The last fit of one model in a home."""

    spec: str
    params: dict[str, Any]
    prices: pl.DataFrame
    """The bars of its period."""
    _fits: list[Fitted]

    def predict(self, prices: Any = None) -> float:
        """The forecast from the last bar of `prices`, or of its own period, without refitting."""
        frame = self.prices
        if prices is not None:
            frame, *others = (each.bars for each in clean_frame(prices, Settings()).values())
            if others:
                raise InputError("A stored model forecasts one ticker, and the frame has several.")
        bars, last = Bars.from_frame(frame), np.array([len(frame) - 1])
        points = [fit.predict(bars, last) for fit in self._fits]
        return float((points[0] if len(points) == 1 else combine(points))[0])


def load_model(
    ticker: str,
    model: str,
    *,
    period: str = "whole",
    target: str = "close",
    horizon: int = 1,
    home: str | Path | None = None,
) -> StoredModel:
    """Load a model that `stockcast run` stored. `home` has the same default as the commands'."""
    from stockcast_dagster.warehouse.reading import read_published

    place, key = Home(home), [normalize_ticker(ticker), period]
    with read_published(place) as published:
        rows = published.rows(
            """SELECT model, spec, params, path FROM models
            WHERE ticker = ? AND period = ? AND target = ? AND horizon = ?""",
            [*key, target, horizon],
        )
        bars = published.connection.sql(
            """SELECT * EXCLUDE (ticker, period, split) FROM period_prices
            WHERE ticker = ? AND period = ? ORDER BY date""",
            params=key,
        ).pl()
    stored = {name: (spec, json.loads(params), path) for name, spec, params, path in rows}
    if model not in stored:
        cell = f"{key[0]}, {period}, {target}, horizon {horizon}"
        raise InputError(f"No model {model} is stored for {cell}. {suggest(model, stored)}")
    spec, params, _ = stored[model]
    names = params["members"] if model == ENSEMBLE else [model]
    models = build_models(load_settings(place))
    fits = []
    for name in names:
        _, described, path = stored[name]
        unchanged = name in models and models[name].model_dump(mode="json") == described["settings"]
        if not (unchanged and (place.root / path).exists()):
            raise InputError(f"The stored {name} is out of date. Run `stockcast run`.")
        fits.append(Trained.from_bytes(models[name], (place.root / path).read_bytes()).fitted)
    return StoredModel(spec, params, bars, fits)


def _study(settings: dict[str, Any]) -> Study:
    periods = settings.get("periods") or {"whole": {}}
    if isinstance(periods, dict):
        periods = dict.fromkeys(DEFAULT_PERIODS, False) | periods
    try:
        return Study(parse_section(Settings, settings | {"periods": periods}))
    except InputError as error:
        raise InputError(str(error).replace("stockcast.toml", "the keywords")) from None


def _results(
    study: Study, cleaned: dict[str, CleanPrices], periods: Iterable[str]
) -> Iterator[tuple[str, str, Result]]:
    with ThreadPoolExecutor(1) as executor, ExitStack() as stack:
        # Ctrl-C then waits only for the fit that has started.
        stack.callback(executor.shutdown, cancel_futures=True)
        for ticker, each in cleaned.items():
            for period in periods:
                partition = study.partition(each.bars, study.settings.periods[period])
                yield (
                    ticker,
                    period,
                    evaluate_partition(study, partition, study.cells, executor, {}),
                )


def _labelled(frame: pl.DataFrame, **labels: str) -> pl.DataFrame:
    if frame.is_empty():
        return frame
    return frame.select(*(pl.lit(text).alias(name) for name, text in labels.items()), pl.all())


def _joined(frames: list[pl.DataFrame]) -> pl.DataFrame:
    filled = [frame for frame in frames if not frame.is_empty()]
    return pl.concat(filled, how="diagonal_relaxed").fill_nan(None) if filled else pl.DataFrame()
