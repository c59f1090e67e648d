"""What every registered model must do. A new line in the registry joins this suite."""

import json
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from stockcast_dagster.errors import Skip
from stockcast_dagster.evaluation.look_ahead import check_look_ahead
from stockcast_dagster.evaluation.walk_forward import Trained, walk_forward
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.models.baselines import BASELINES
from stockcast_dagster.models.registry import BUILT_IN, build_models
from stockcast_dagster.periods import Split
from stockcast_dagster.settings import Settings
from tests.prices import make_prices

RIDGE = {"ridge": {"estimator": "sklearn.linear_model.Ridge"}}
MODELS = build_models(Settings(models=list(BUILT_IN), targets=["close", "high"], model=RIDGE))
LEARNERS = [n for n, model in MODELS.items() if "close" in model.targets and n not in BASELINES]
TASKS = [
    (name, target, horizon)
    for name, model in MODELS.items()
    for target, horizon in [("close", 1), ("high", 5), ("low", 20)]
    if target in model.targets
]
BARS = Bars.from_frame(make_prices(300, seed=1, autocorrelation=0.5))
SPLIT = Split.even(240, 290, 2)
PRICES = ("open", "high", "low", "close")

every_model = pytest.mark.parametrize("name", MODELS)
every_task = pytest.mark.parametrize(("name", "target", "horizon"), TASKS)


def train(name, bars, target=None, horizon=1, split=SPLIT):
    model = MODELS[name]
    return walk_forward(model, bars, split, target or model.targets[0], [horizon], 42)[horizon]


@cache
def trained(name, target=None, horizon=1):
    return train(name, BARS, target, horizon)


def changed(fields, change, bars=BARS):
    return replace(bars, **{field: change(getattr(bars, field)) for field in fields})


def relative_rmse(name, bars, horizon=1):
    split = Split.even(len(bars) * 3 // 4, len(bars), 1)
    origins = np.arange(split.train_end - 1, len(bars) - horizon)
    forecasts = train(name, bars, "close", horizon, split).forecast(bars)[: len(origins)]
    errors = np.log([forecasts, bars.close[origins]]) - np.log(bars.close[origins + horizon])
    return np.divide(*np.linalg.norm(errors, axis=1))


def test_building_every_model_loads_no_heavy_library():
    code = (
        "import sys;"
        "from stockcast_dagster.models.registry import BUILT_IN, Settings, build_models;"
        "models = build_models(Settings(models=list(BUILT_IN), targets=['high'])).values();"
        "[(model.identity(), model.description()) for model in models]; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"sklearn", "skops", "keras", "jax", "statsmodels", "arch", "pandas", "dagster"}
    assert not heavy & set(loaded)


@every_model
def test_it_describes_itself_and_can_go_to_a_worker(name):
    model = MODELS[name]
    assert model.description().endswith(".")
    assert pickle.loads(pickle.dumps(model)).identity() == model.identity()
    assert [other.identity() for other in MODELS.values()].count(model.identity()) == 1


@every_task
def test_it_does_not_look_ahead(name, target, horizon):
    check_look_ahead(MODELS[name], target, horizon, 42)


@every_model
@pytest.mark.parametrize("day", [239, 270])
def test_later_prices_change_no_earlier_forecast_of_a_walk_forward(name, day):
    other = Bars.from_frame(make_prices(len(BARS), seed=2))
    bars = Bars(
        BARS.date,
        *(
            np.r_[getattr(BARS, field)[: day + 1], 2 * getattr(other, field)[day + 1 :]]
            for field in (*PRICES, "volume")
        ),
    )
    before, after = trained(name).forecast(BARS), train(name, bars).forecast(bars)
    known = day + 2 - SPLIT.train_end
    np.testing.assert_array_equal(after[:known], before[:known])
    assert after[known] != before[known]


@every_task
def test_it_forecasts_a_plausible_price_from_every_origin(name, target, horizon):
    fit = trained(name, target, horizon)
    moves = np.log(fit.forecast(BARS) / BARS.close[SPLIT.train_end - 1 :])
    assert np.abs(moves).max() < 0.05 * np.sqrt(horizon)
    assert fit.spec
    assert 0 < fit.training_rows <= SPLIT.fit_end
    json.dumps([fit.choice, fit.details], allow_nan=False)


@every_task
def test_a_stored_fit_forecasts_the_same(name, target, horizon):
    fit = trained(name, target, horizon)
    loaded = Trained.from_bytes(MODELS[name], fit.to_bytes())
    np.testing.assert_array_equal(loaded.forecast(BARS), fit.forecast(BARS))
    assert loaded.fitted.spec == fit.spec
    assert loaded.fitted.training_rows == fit.training_rows
    assert json.dumps(loaded.fitted.details()) == json.dumps(fit.details)


@every_model
def test_the_same_input_gives_the_same_output(name):
    again = train(name, BARS)
    assert again.choice == trained(name).choice
    np.testing.assert_array_equal(again.forecast(BARS), trained(name).forecast(BARS))


@every_model
def test_a_forecast_does_not_depend_on_the_origins_asked_with_it(name):
    fitted, origins = trained(name).fitted, np.arange(SPLIT.fit_end - 1, len(BARS))
    together = fitted.predict(BARS, origins)
    alone = [fitted.predict(BARS[: row + 1], np.array([row]))[0] for row in origins]
    np.testing.assert_allclose(alone, together, rtol=1e-12)
    np.testing.assert_allclose(fitted.predict(BARS, origins[::3]), together[::3], rtol=1e-12)


@every_model
@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_forecasts_are_in_proportion_to_prices(name, factor):
    # Whole cents give equal returns, whose ties must break the same way in any unit.
    cents = changed(PRICES, lambda prices: np.round(prices / 20, 2))
    scaled = changed(PRICES, lambda prices: prices * factor, cents)
    expected, got = train(name, cents), train(name, scaled)
    assert got.spec == expected.spec
    np.testing.assert_allclose(got.forecast(scaled) / factor, expected.forecast(cents), rtol=1e-6)


@every_model
def test_a_constant_price_is_forecast_or_skipped_with_a_reason(name):
    bars = changed(PRICES, lambda prices: np.full_like(prices, 7.0))
    fit = train(name, bars)
    if isinstance(fit, Skip):
        assert str(fit)
    else:
        np.testing.assert_allclose(fit.forecast(bars), 7.0)


@every_model
@pytest.mark.parametrize(("count", "horizon"), [(5, 1), (40, 1), (80, 260)])
def test_too_few_bars_are_skipped_with_what_it_needs(name, count, horizon):
    bars = BARS[:count]
    fit = train(name, bars, horizon=horizon, split=Split.even(count * 3 // 4, count, 1))
    if isinstance(fit, Skip):
        assert str(fit).startswith("needs ")
        assert any(map(str.isdigit, str(fit)))
    else:
        assert name in ("naive", "drift") or count > 5
        assert (fit.forecast(bars) > 0).all()


def on_some_days(value):
    return lambda values: np.where(np.arange(len(values)) % 7 < 2, value, values)


def halted(values):
    return np.r_[values[:100], np.full(160, values[100]), values[260:]]


AWKWARD = {
    "gaps": changed(("open", "high", "low", "volume"), on_some_days(np.nan)),
    "zero volume on some days": changed(("volume",), on_some_days(0.0)),
    "no volume": changed(("volume",), np.zeros_like),
    "only closes of late": changed(
        ("open", "high", "low", "volume"), lambda values: np.r_[values[:250], np.full(50, np.nan)]
    ),
    "a long halt": changed(PRICES, halted),
    "an undeclared split": changed(PRICES, lambda prices: np.r_[prices[:150] * 2, prices[150:]]),
}


@every_model
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_bars_still_get_plausible_forecasts(name, case):
    bars = AWKWARD[case]
    moves = np.log(train(name, bars).forecast(bars) / bars.close[SPLIT.train_end - 1 :])
    assert np.median(np.abs(moves)) < 0.02
    assert np.abs(moves).max() < 0.25


@every_model
def test_closes_alone_serve_for_the_close_and_skip_the_high(name):
    bars = Bars.from_frame(make_prices(300).select("date", "close"))
    assert str(train(name, bars, "high")) == "most training bars have no high"
    if "close" in MODELS[name].targets:
        forecasts = train(name, bars, "close").forecast(bars)
        np.testing.assert_allclose(forecasts, bars.close[SPLIT.train_end - 1 :], rtol=0.05)


@every_model
def test_a_negative_price_skips_the_models_that_need_logs(name):
    bars = changed(PRICES, lambda prices: np.r_[prices[:270], -37.63, prices[271:]])
    fit = train(name, bars)
    if name == "naive":
        assert -37.63 in fit.forecast(bars)
    else:
        assert str(fit) == f"needs logs, and a price on {bars.date[270]} is at or below zero"


@pytest.mark.parametrize("name", LEARNERS)
def test_it_stays_near_the_baseline_on_a_random_walk(name):
    assert 0.99 < relative_rmse(name, Bars.from_frame(make_prices(3000, seed=3))) < 1.02


@pytest.mark.parametrize("name", LEARNERS)
def test_it_learns_a_planted_autocorrelation(name):
    bars = Bars.from_frame(make_prices(3000, seed=3, autocorrelation=0.3))
    assert 0.92 < relative_rmse(name, bars) < 0.98


@pytest.mark.parametrize("name", LEARNERS)
def test_it_forecasts_the_horizon_that_it_is_asked_for(name):
    # A move is mostly undone the next day and partly redone the day after. Giving the forecast
    # for one day as that for two would score 1.15.
    bars = Bars.from_frame(make_prices(3000, seed=3, autocorrelation=-0.7))
    assert relative_rmse(name, bars, horizon=2) < 1.0
