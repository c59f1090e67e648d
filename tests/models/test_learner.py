from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stockcast_dagster.errors import Skip
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.models.contract import Task
from stockcast_dagster.models.inputs import BarRatios, Lags, Scale, Steps
from stockcast_dagster.models.svr import Svr
from stockcast_dagster.models.trees import ArRf, DecisionTree, RandomForest
from tests.prices import make_prices

PRICES = make_prices(600, autocorrelation=0.4)
BARS = Bars.from_frame(PRICES)


def fit(model, bars=BARS, horizon=1):
    return model.fit(bars, Task(horizon=horizon), model.choose(bars, "close", 0))


def test_volatility_and_offset_match_pandas():
    high = np.where(np.arange(600) % 5 == 2, np.nan, BARS.high)
    scale = Scale.of(replace(BARS, high=high), "high")
    moves = pd.Series(np.log(BARS.close)).diff().abs().ewm(alpha=0.06).mean()
    offset = pd.Series(np.log(high / BARS.close)).ewm(alpha=0.06, ignore_na=True).mean()
    np.testing.assert_allclose(scale.volatility[1:], moves[1:] * np.sqrt(np.pi / 2))
    np.testing.assert_allclose(scale.offset, offset)


@pytest.mark.parametrize(("target", "horizon"), [("close", 1), ("high", 5), ("low", 20)])
def test_a_label_stands_for_the_price_at_its_horizon(target, horizon):
    scale, origins = Scale.of(BARS, target), np.arange(20, 600 - horizon)
    labels = scale.labels(horizon)
    assert np.isnan(labels[-horizon:]).all()
    origins = origins[np.abs(labels[origins]) < 5]
    assert len(origins) > 500
    prices = scale.prices(labels[origins], origins, horizon)
    np.testing.assert_allclose(prices, getattr(BARS, target)[origins + horizon], rtol=1e-5)


def test_the_high_of_a_collapse_does_not_lift_later_forecasts():
    day = np.arange(600)
    bars = replace(
        BARS,
        **{name: getattr(BARS, name) / np.where(day > 500, 10, 1) for name in ("open", "high")},
        **{name: getattr(BARS, name) / np.where(day >= 500, 10, 1) for name in ("low", "close")},
    )
    origins = np.arange(500, 520)
    # What a learner that has found nothing forecasts.
    highs = Scale.of(bars, "high").prices(np.zeros(20), origins, 1)
    assert (highs < 1.02 * bars.close[origins]).all()


def test_rows_hold_the_origins_returns_in_volatilities():
    scale = Scale.of(BARS, "close")
    returns = np.diff(np.log(BARS.close[97:101])) / scale.volatility[100]
    np.testing.assert_allclose(Lags(3).rows(scale)[100], returns[::-1], atol=1e-4)
    np.testing.assert_allclose(Steps(3).rows(scale)[100, :, 0], returns, atol=1e-4)
    *prices, volume = PRICES.select(BarRatios().names()).row(100)
    bar = [
        *np.log(prices / BARS.close[99]) / scale.volatility[100],
        np.log(volume / BARS.volume[99]),
    ]
    np.testing.assert_allclose(BarRatios().rows(scale)[100], bar, atol=1e-4)


@pytest.mark.parametrize("model", [ArRf(), Svr()])
def test_it_chooses_enough_lags_to_reach_the_pattern(model):
    returns = np.random.default_rng(0).normal(0, 0.01, 1500)
    for day in range(3, 1500):
        returns[day] += 0.5 * returns[day - 3]
    bars = Bars.from_frame(make_prices(1500).select("date", close=np.exp(np.cumsum(returns))))
    choice = model.choose(bars, "close", 0)
    assert choice["inputs"]["lags"] >= 3
    assert [each["lags"] for each in choice["candidates"]] == [1, 2, 3, 4]


def test_it_uses_only_the_inputs_that_exist():
    bars = Bars.from_frame(PRICES.drop("open").with_columns(volume=0))
    importances = fit(RandomForest(), bars).details()["importances"]
    assert list(importances) == ["high", "low", "close"]
    assert max(importances, key=importances.get) == "close"


@pytest.mark.parametrize("horizon", [1, 20])
def test_a_skip_names_exactly_the_bars_needed(horizon):
    needed = 50 + horizon
    with pytest.raises(Skip, match=f"^needs {needed} training bars, has {needed - 1}$"):
        fit(DecisionTree(), BARS[: needed - 1], horizon)
    assert fit(DecisionTree(), BARS[:needed], horizon).training_rows == 40


def test_svr_learns_from_its_latest_rows_only():
    assert fit(Svr(max_rows=100)).training_rows == 100


def test_prior_rows_shrink_the_forecast_move():
    origins = np.array([598, 599])
    plain, shrunk = (
        np.log(
            fit(DecisionTree(prior_rows=rows), horizon=5).predict(BARS, origins) / BARS.close[-2:]
        )
        for rows in (0, 117)
    )
    # 585 labels of five days each are 117 that do not overlap.
    np.testing.assert_allclose(shrunk, plain / 2)
    assert plain.all()
