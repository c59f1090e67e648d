"""Compare three models on one share, before and during COVID, then forecast its next session."""

import polars as pl

from stockcast_dagster import api

prices = api.sample_prices().filter(ticker="AAPL")
models = ["naive", "arima", "decision_tree"]

study = api.evaluate(
    prices,
    models=models,
    periods={
        "calm": {"end": "2020-02-19"},
        "crash": {"test_start": "2020-02-20", "end": "2020-06-30"},
    },
)
with pl.Config(tbl_rows=-1):
    print(study.metrics.select("period", "model", "n", "relative_rmse", "p_value", "coverage_95"))
    print(
        api.forecast(prices, models=models).select(
            "model", "date", "forecast", "lower_95", "upper_95"
        )
    )
