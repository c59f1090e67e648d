from dataclasses import replace

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats.diagnostic import pesaran_timmermann
from statsmodels.tsa.stattools import diebold_mariano_test

from stockcast_dagster.evaluation.metrics import accuracy
from stockcast_dagster.evaluation.scoring import score_partition
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.periods import Split
from stockcast_dagster.warehouse.tables import TABLES
from tests.prices import make_prices

BARS = Bars.from_frame(make_prices(400, autocorrelation=0.3))
SPLIT = Split((300, 330, 360, 390))


def points(bars=BARS, target="close", horizon=1, first=299):
    close = bars.close[first:]
    forecasts = {
        "naive": bars.known(target)[first:],
        "drift": bars.known(target)[first:] * 1.001,
        "momentum": close + 0.3 * np.diff(bars.close)[first - 1 :],
    }
    if target != "close":
        forecasts["close_anchored"] = close * 1.006
    return {(model, target, horizon): prices for model, prices in forecasts.items()}


def row(scores, model):
    return scores.metrics.row(by_predicate=pl.col("model") == model, named=True)


def days(scores, model):
    return scores.forecasts.filter(model=model)


def errors(scores, model):
    return np.log((days(scores, model)["forecast"] / days(scores, model)["actual"]).to_numpy())


def one_sided(ours, theirs):
    result = diebold_mariano_test(0 * ours, ours, theirs, lags=0, harvey_adj=True)
    return stats.t.cdf(result.statistic, len(ours) - 1)


def test_frames_have_the_columns_of_their_tables():
    scores = score_partition(BARS, SPLIT, points(), None)
    for name, frame in (("forecasts", scores.forecasts), ("metrics", scores.metrics)):
        assert ["ticker", "period", *frame.columns] == [c.name for c in TABLES[name].columns]


def test_every_figure_matches_a_recomputation_from_the_forecasts():
    scores = score_partition(BARS, SPLIT, points(), None)
    table = days(scores, "momentum")
    actual, forecast, origin = table.select("actual", "forecast", "origin_close").to_numpy().T
    folds = [
        sk.root_mean_squared_error(*table.filter(fold=fold).select("actual", "forecast"))
        for fold in (1, 2, 3)
    ]
    ours, naive, drift = (errors(scores, model) for model in ("momentum", "naive", "drift"))
    expected = {
        "n": 100,
        "mae": sk.mean_absolute_error(actual, forecast),
        "rmse": sk.root_mean_squared_error(actual, forecast),
        "mape": sk.mean_absolute_percentage_error(actual, forecast),
        "correlation": stats.pearsonr(actual, forecast).statistic,
        "r2": sk.r2_score(actual, forecast),
        "cv_rmse_mean": np.mean(folds),
        "cv_rmse_std": np.std(folds),
        "relative_rmse": np.linalg.norm(ours) / np.linalg.norm(naive),
        "hit_rate": sk.accuracy_score(actual > origin, forecast > origin),
        "hit_rate_p": pesaran_timmermann(actual - origin, forecast - origin, "larger").pvalue,
        "p_value": max(one_sided(ours, naive), one_sided(ours, drift)),
        "p_value_worse": one_sided(naive, ours),
        "coverage_80": table["actual"].is_between(table["lower_80"], table["upper_80"]).mean(),
        "coverage_95": table["actual"].is_between(table["lower_95"], table["upper_95"]).mean(),
    }
    found = row(scores, "momentum")
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-9)
    assert found["relative_rmse_low"] < found["relative_rmse"] < found["relative_rmse_high"]
    assert (found["test_start"], found["test_end"]) == (BARS.date[300], BARS.date[-1])


@pytest.mark.parametrize(("horizon", "folds"), [(1, [30, 30, 30]), (5, [30, 30, 26])])
def test_days_line_up_with_their_origins_and_folds(horizon, folds):
    scores = score_partition(BARS, SPLIT, points(horizon=horizon), None)
    table = days(scores, "naive")
    assert table["date"].to_list() == BARS.date[299 + horizon :].tolist()
    assert table["origin_date"].to_list() == BARS.date[299:-horizon].tolist()
    assert table["actual"].to_list() == BARS.close[299 + horizon :].tolist()
    assert table["forecast"].to_list() == table["origin_close"].to_list()
    assert table["fold"].to_list() == [*np.repeat([1, 2, 3], folds), *[None] * 10]
    latest = scores.latest.row(by_predicate=pl.col("model") == "drift", named=True)
    assert (latest["origin_date"], latest["forecast"]) == (BARS.date[-1], BARS.close[-1] * 1.001)
    assert latest["lower_95"] < latest["lower_80"] < latest["upper_80"] < latest["upper_95"]


def test_days_without_a_high_are_left_out_and_the_baseline_is_close_anchored():
    bars = replace(BARS, high=np.where(np.arange(400) % 10 == 0, np.nan, BARS.high))
    scores = score_partition(bars, SPLIT, points(bars, "high"), None)
    assert scores.metrics["n"].to_list() == [90] * 4
    assert scores.forecasts["actual"].null_count() == 0
    ours, anchored = errors(scores, "momentum"), errors(scores, "close_anchored")
    assert row(scores, "close_anchored")["relative_rmse"] == 1
    assert row(scores, "momentum")["p_value"] == pytest.approx(one_sided(ours, anchored))


def test_hit_rate_leaves_out_days_with_no_move():
    bars = replace(BARS, close=BARS.close.round())
    scores = score_partition(bars, SPLIT, points(bars), None)
    moves = days(scores, "momentum").select(pl.col("actual", "forecast") - pl.col("origin_close"))
    products = (moves["actual"] * moves["forecast"]).to_numpy()
    assert (products == 0).any()
    assert row(scores, "momentum")["hit_rate"] == (products > 0).sum() / (products != 0).sum()
    assert row(scores, "naive")["hit_rate"] is None


@pytest.mark.parametrize(
    ("absent", "undefined"),
    [("drift", {"p_value"}), ("naive", {"p_value", "p_value_worse", "relative_rmse"})],
)
def test_an_absent_baseline_leaves_only_its_figures_undefined(absent, undefined):
    present = {key: prices for key, prices in points().items() if key[0] != absent}
    found = row(score_partition(BARS, SPLIT, present, None), "momentum")
    asked = ("p_value", "p_value_worse", "relative_rmse", "rmse")
    assert {name for name in asked if found[name] is None} == undefined


@pytest.mark.parametrize("price", [7.0, 0.1])
def test_constant_prices_leave_ratios_and_tests_undefined(price):
    bars = replace(BARS, close=np.full(400, price))
    forecasts = points(bars) | {("rounded", "close", 1): np.exp(np.log(bars.close[299:]))}
    scores = score_partition(bars, SPLIT, forecasts, None)
    undefined = scores.metrics.select("r2", "correlation", "relative_rmse", "p_value")
    assert undefined.null_count().row(0) == (4, 4, 4, 4)
    assert row(scores, "naive")["rmse"] == 0


def test_rounding_error_is_no_edge():
    nudged = BARS.close[299:] * (1 + 1e-15 * np.sign(np.diff(BARS.close, append=0)[299:]))
    scores = score_partition(BARS, SPLIT, points() | {("copy", "close", 1): nudged}, None)
    assert (row(scores, "copy")["p_value"], row(scores, "copy")["p_value_worse"]) == (1, 1)


def test_naive_is_scored_in_price_units_when_a_price_is_negative():
    close = np.where(np.arange(400) == 350, -37.63, BARS.close)
    only = {("naive", "close", 1): close[299:]}
    found = row(score_partition(replace(BARS, close=close), SPLIT, only, None), "naive")
    assert found["mape"] == pytest.approx(
        sk.mean_absolute_percentage_error(close[300:], close[299:-1])
    )
    assert found["relative_rmse"] is None


def test_a_horizon_past_the_last_bar_has_no_days_but_a_latest_forecast():
    scores = score_partition(BARS, SPLIT, points(horizon=120), None)
    assert scores.forecasts.is_empty()
    assert scores.metrics["n"].to_list() == [0, 0, 0]
    assert scores.latest["forecast"].null_count() == 0


def test_no_models_give_empty_frames_with_their_columns():
    empty, full = (score_partition(BARS, SPLIT, given, None) for given in ({}, points()))
    assert_frame_equal(empty.forecasts, full.forecasts.clear())
    assert_frame_equal(empty.metrics, full.metrics.clear())
    assert_frame_equal(empty.latest, full.latest.clear())


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_verdict_figures_do_not_depend_on_the_unit(factor):
    bars = replace(BARS, close=BARS.close * factor)
    figures = ("relative_rmse", "relative_rmse_low", "p_value", "hit_rate", "r2", "mape")
    assert_frame_equal(
        score_partition(bars, SPLIT, points(bars), None).metrics.select(figures),
        score_partition(BARS, SPLIT, points(), None).metrics.select(figures),
    )


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([-3.0, 1e-9, 7.0, 7.0, 7.5, 1e12]), min_size=1, max_size=12),
    st.integers(1, 4),
)
def test_no_figure_is_nan_or_infinite(closes, horizon):
    bars = replace(BARS[: 40 + len(closes)], close=np.r_[BARS.close[:40], closes])
    split = Split.even(40, len(bars), 3)
    scores = score_partition(bars, split, points(bars, horizon=horizon, first=39), None)
    for frame in (scores.forecasts, scores.metrics, scores.latest):
        assert all(frame.select(cs.float().is_finite().all()).row(0))


def test_forecasts_of_the_wrong_length_are_refused():
    with pytest.raises(ValueError, match="one forecast per origin"):
        score_partition(BARS, SPLIT, {("naive", "close", 1): BARS.close[300:]}, None)
    with pytest.raises(ValueError, match="one forecast per actual"):
        accuracy([1, 2], [[1], [2]])
