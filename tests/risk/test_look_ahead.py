"""Changing the bars after a day changes nothing that was forecast up to that day."""

from dataclasses import replace

import numpy as np
import pytest

from stockcast_dagster.evaluation.intervals import interval_bounds
from stockcast_dagster.evaluation.risk import RISK_MODELS, train_risk
from stockcast_dagster.evaluation.walk_forward import walk_forward
from stockcast_dagster.models.range import Range
from stockcast_dagster.periods import Split
from tests.risk import markets
from tests.risk.markets import clustered

SPLIT = Split((400, 450, 500))
FIRST = SPLIT.train_end - 1
HORIZONS = (1, 5, 20)


def everything(bars):
    """Each forecast by name, with one value per origin."""
    risk = train_risk(bars, SPLIT).forecast(bars)
    found = {
        (model, name): np.r_[
            risk.forecasts.filter(model=model)[name], risk.latest.filter(model=model)[name]
        ]
        for model in RISK_MODELS
        for name in ("variance", "var_99", "es_99")
    }
    points = {("close", horizon): bars.close[FIRST:] * 1.001 for horizon in HORIZONS}
    for target in ("high", "low"):
        for horizon, fit in walk_forward(Range(), bars, SPLIT, target, HORIZONS, 0).items():
            points[target, horizon] = fit.forecast(bars)
    for task, forecast in points.items():
        for source in (risk, None):
            bounds = interval_bounds(bars, SPLIT, *task, forecast, source)
            found |= {(*task, name, source is None): bound for name, bound in bounds.items()}
    return found | points


@pytest.fixture(scope="module")
def before():
    bars = markets.holes(clustered(540, earnings=4)[0])
    # A gap of four months puts "a quarter ago" right beside the origin.
    bars.date[420:] += 119
    return bars, everything(bars)


@pytest.mark.parametrize("day", [399, 421, 448, 449, 499, 510])
def test_later_bars_change_nothing(before, day):
    bars, expected = before
    other = markets.with_prices(clustered(540, day, storm=(0, 540))[0], lambda x: x * 3)
    spliced = {
        name: np.r_[getattr(bars, name)[: day + 1], getattr(other, name)[day + 1 :]]
        for name in (*markets.PRICES, "volume")
    }
    spliced["date"] = np.r_[bars.date[: day + 1], bars.date[day + 1 :] + 3]
    known = day - FIRST + 1
    for name, values in everything(replace(bars, **spliced)).items():
        np.testing.assert_allclose(values[:known], expected[name][:known], 1e-12, err_msg=str(name))
        assert values[known] != expected[name][known], name


def test_a_live_forecast_is_the_one_that_the_backtest_later_shows(before):
    bars, expected = before
    for name, values in everything(bars[:510]).items():
        np.testing.assert_allclose(values, expected[name][: len(values)], 1e-12, err_msg=str(name))


@pytest.mark.parametrize("horizon", HORIZONS)
def test_a_later_negative_price_leaves_earlier_bounds_alone(before, horizon):
    bars, expected = before
    bars = markets.with_prices(bars, lambda x: np.r_[x[:480], x[480:] - 1000])
    forecast = bars.close[FIRST:] * 1.001
    for name, bound in interval_bounds(bars, SPLIT, "close", horizon, forecast, None).items():
        np.testing.assert_allclose(bound[:81], expected["close", horizon, name, True][:81], 1e-12)
