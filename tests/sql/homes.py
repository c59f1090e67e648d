"""Fills a real warehouse with scored synthetic prices."""

import polars as pl

from stockcast_dagster.evaluation.scoring import score_partition
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.periods import Split

TRAINING = 50


def store(warehouse, ticker, prices, periods=("whole",), horizon=1):
    """Store prices with the baselines' scores, and those of a fixed AR(1) rule called arima."""
    bars = Bars.from_frame(prices)
    close, before = bars.close[TRAINING - 1 :], bars.close[TRAINING - 2 : -1]
    forecasts = {"naive": close, "drift": close * 1.0005, "arima": close + 0.3 * (close - before)}
    points = {(model, "close", horizon): values for model, values in forecasts.items()}
    scores = score_partition(bars, Split.even(TRAINING, len(bars), 3), points, None)
    warehouse.insert("prices", prices.with_columns(ticker=pl.lit(ticker)))
    tables = {"period_prices": prices, "forecasts": scores.forecasts, "metrics": scores.metrics}
    for period in periods:
        for table, frame in tables.items():
            warehouse.insert(
                table, frame.with_columns(ticker=pl.lit(ticker), period=pl.lit(period))
            )
    return scores


def insert(warehouse, table, rows):
    warehouse.insert(table, pl.DataFrame(rows, infer_schema_length=None))


def cell(ticker="A", model="arima", **figures):
    """A row of `metrics`."""
    keys = {"ticker": ticker, "period": "whole", "model": model, "target": "close", "horizon": 1}
    interval = {"relative_rmse": 0.99, "relative_rmse_low": 0.97, "relative_rmse_high": 1.01}
    return keys | {"n": 675, "p_value": None, "p_value_worse": None} | interval | figures
