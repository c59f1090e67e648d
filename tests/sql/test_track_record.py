import datetime as dt

import numpy as np
import pytest

from stockcast_dagster.warehouse.sql_models import load_sql_models, run_sql_tests
from tests.sql.homes import cell, insert

CLOSES = [98.0, 99.0, 100.0, 101.0, 102.0]


def day(number):
    return dt.date(2024, 1, 1) + dt.timedelta(number)


def issued(origin=4, forecast=103.0, closes=CLOSES, hour=6, **changes):
    """A forecast for the next day, which opens at 14:00."""
    midnight = dt.datetime.combine(day(origin + 1), dt.time())
    first = origin + 1 - len(closes)
    return {
        "ticker": "A",
        "period": "whole",
        "model": "arima",
        "target": "close",
        "horizon": 1,
        "origin_date": day(origin),
        "date": day(origin + 1),
        "origin_close": closes[-1],
        "forecast": forecast,
        "lower_95": forecast - 3,
        "upper_95": forecast + 3,
        "issued_at": midnight.replace(hour=hour),
        "opens_at": midnight.replace(hour=14),
        "basis": [{"date": day(first + k), "close": close} for k, close in enumerate(closes)],
        **changes,
    }


def add_prices(warehouse, closes):
    bars = [{"ticker": "A", "date": day(k), "close": c} for k, c in enumerate(closes) if c]
    insert(warehouse, "prices", bars)


@pytest.mark.parametrize(
    ("closes", "changes", "expected"),
    [
        (CLOSES, {}, ("pending", 103, None, None)),
        ([*CLOSES, 104], {}, ("scored", 103, 104, 1)),
        ([49, 49.5, 50, 50.5, 51, 52], {}, ("scored", 51.5, 52, 0.5)),
        ([98, 99, 100, 101, 51, 104], {}, ("scored", 103, 104, 1)),
        ([49, 49.5, 50, 50.6, None, 52], {}, ("scored", 51.5, 52, 0.5)),
        (CLOSES, {"hour": 15}, ("late", 103, None, None)),
        ([*CLOSES, 104], {"hour": 15}, ("late", 103, 104, 1)),
        ([*CLOSES, None, 104], {}, ("unresolved", 103, None, None)),
        ([*CLOSES, 104], {"target": "high"}, ("unresolved", 103, None, None)),
        ([], {}, ("unresolved", 103, None, None)),
        ([*[None] * 5, 52], {}, ("unresolved", 103, None, None)),
    ],
    ids=[
        "no bar yet", "scored", "split", "one bar corrected", "split, correction and a lost bar",
        "late", "late with its bar", "day skipped", "no high", "removed", "history replaced",
    ],
)  # fmt: skip
def test_outcomes(warehouse, closes, changes, expected):
    add_prices(warehouse, closes)
    insert(warehouse, "issued_forecasts", [issued(**changes)])
    assert warehouse.rows("SELECT status, forecast, actual, error FROM track_record") == [expected]


def test_a_split_rescales_only_the_forecasts_issued_before_it(warehouse):
    halved = [close / 2 for close in CLOSES]
    add_prices(warehouse, [*halved, 52])
    rows = [issued(), issued(forecast=51.0, closes=halved, hour=7, model="lstm")]
    insert(warehouse, "issued_forecasts", rows)
    assert warehouse.rows(
        "SELECT issued_forecast, forecast, lower_95, origin_close FROM track_record ORDER BY model"
    ) == [(103, 51.5, 50, 51), (51, 51, 48, 51)]


def test_an_inactive_tickers_last_forecast_is_unresolved(warehouse):
    add_prices(warehouse, CLOSES)
    insert(warehouse, "ticker_status", [{"ticker": "A", "state": "inactive"}])
    insert(warehouse, "issued_forecasts", [issued(3, closes=CLOSES[:4]), issued()])
    assert warehouse.rows("SELECT status FROM track_record ORDER BY date") == [
        ("scored",),
        ("unresolved",),
    ]


def run_live(warehouse, days=120, noise=0.0, reach=1.96):
    """Issue naive and arima forecasts of a walk with unit steps. The first five are late."""
    rng = np.random.default_rng(1)
    closes = 200 + np.cumsum(rng.normal(size=days + 5))
    add_prices(warehouse, closes.tolist())
    said = {"naive": closes, "arima": closes + rng.normal(0, 0.1 + noise, days + 5)}
    rows = [
        issued(k, price, [closes[k]], 15 if k < 5 else 6, model=model)
        | {"lower_95": price - reach, "upper_95": price + reach}
        for model, prices in said.items()
        for k, price in enumerate(prices)
    ][:-1]
    insert(warehouse, "issued_forecasts", rows)
    insert(warehouse, "metrics", [cell(model=m, relative_rmse=1.0, coverage_95=0.95) for m in said])
    return closes[6:], said["arima"][5:-1], closes[5:-1]


def warning(warehouse):
    results = run_sql_tests(warehouse, load_sql_models(warehouse.home))
    [result] = [result for result in results if result.name == "live_matches_backtest"]
    assert (result.warn_only, result.subject, result.error) == (True, "live_accuracy", None)
    return result


def test_live_accuracy_uses_the_scored_forecasts_and_counts_the_rest(warehouse):
    actual, forecast, naive = run_live(warehouse)
    live = warehouse.frame("FROM live_accuracy ORDER BY model")
    assert live.select("scored", "late", "pending", "unresolved").rows() == [
        (119, 5, 0, 0),
        (119, 5, 1, 0),
    ]
    relative = np.linalg.norm(np.log(forecast / actual)) / np.linalg.norm(np.log(naive / actual))
    misses = np.abs(forecast - actual)
    assert live.select("live_relative_rmse", "live_mape", "live_coverage_95").row(0) == (
        pytest.approx((relative, (misses / actual).mean(), (misses <= 1.96).mean()))
    )
    assert live.select("accuracy_parts", "coverage_parts").rows() == [(False, False)] * 2
    assert warning(warehouse).passed


@pytest.mark.parametrize(
    ("fault", "parts"),
    [
        ({"noise": 1.5, "reach": 3.7}, (True, False)),
        ({"reach": 1.0}, (False, True)),
        ({"noise": 1.5, "reach": 1.0, "days": 15}, (None, None)),
    ],
)
def test_a_check_warns_when_live_results_part_from_the_backtest(warehouse, fault, parts):
    run_live(warehouse, **fault)
    query = "SELECT accuracy_parts, coverage_parts FROM live_accuracy WHERE model = 'arima'"
    assert warehouse.rows(query) == [parts]
    assert warning(warehouse).passed == (True not in parts)
