from dataclasses import replace
from math import log

import numpy as np
import polars as pl
import pytest
from arch import arch_model
from arch.univariate import EWMAVariance, ZeroMean
from polars.testing import assert_frame_equal
from scipy.optimize import approx_fprime, minimize
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM

from stockcast_dagster.errors import Skip
from stockcast_dagster.evaluation.risk import RISK_MODELS, TrainedRisk, train_risk
from stockcast_dagster.models.volatility import ensemble, garch
from stockcast_dagster.models.volatility.realized import measure, training_scale
from stockcast_dagster.models.volatility.regression import regress
from stockcast_dagster.periods import Split
from stockcast_dagster.warehouse.tables.results import PARTITION_TABLES
from tests.risk import markets
from tests.risk.markets import clustered

SPLIT = Split.even(400, 580, 2)


def forecast(bars, split=SPLIT):
    return train_risk(bars, split).forecast(bars)


def column(risk, model, name):
    return risk.forecasts.filter(model=model)[name].to_numpy()


def qlike(risk):
    return dict(risk.metrics.select("model", "qlike").rows())


def test_frames_have_the_columns_of_their_tables(market):
    bars, _, split, risk = market
    tables = {table.name: {column.name for column in table.columns} for table in PARTITION_TABLES}
    frames = {
        "risk_forecasts": risk.forecasts,
        "risk_metrics": risk.metrics,
        "internal.latest_risk": risk.latest,
    }
    for name, frame in frames.items():
        assert {"ticker", "period", *frame.columns} == tables[name]
        assert tuple(frame["model"].unique(maintain_order=True)) == RISK_MODELS
    assert (column(risk, "har", "date") == bars.date[split.train_end :]).all()
    assert (column(risk, "har", "origin_date") == bars.date[split.train_end - 1 : -1]).all()


def test_realized_variance_is_overnight_plus_garman_klass_rescaled_on_training_days(market):
    bars, _, split, risk = market
    returns, raw = [], []
    for before, o, h, low, c in zip(
        bars.close[:-1], bars.open[1:], bars.high[1:], bars.low[1:], bars.close[1:], strict=True
    ):
        returns.append(log(c / before))
        raw.append(log(o / before) ** 2 + log(h / low) ** 2 / 2 - (log(4) - 1) * log(c / o) ** 2)
    cut = split.train_end - 1
    expected = np.array(raw[cut:]) * np.var(returns[:cut]) / np.mean(raw[:cut])
    np.testing.assert_allclose(column(risk, "ewma", "realized_variance"), expected)
    np.testing.assert_allclose(column(risk, "ewma", "log_return"), returns[cut:])
    ratio = expected / column(risk, "har", "variance")
    assert qlike(risk)["har"] == pytest.approx(np.mean(ratio - np.log(ratio) - 1))


@pytest.mark.parametrize("flaw", [markets.closes_only, markets.copied_closes])
def test_without_ranges_realized_variance_is_the_squared_return(flaw):
    rows = forecast(flaw(clustered(600)[0])).forecasts
    np.testing.assert_allclose(rows["realized_variance"], rows["log_return"] ** 2)


def test_ewma_matches_arch(market):
    bars, _, split, risk = market
    fixed = ZeroMean(100 * np.diff(np.log(bars.close)), volatility=EWMAVariance(0.94)).fix([])
    expected = fixed.conditional_volatility[split.train_end - 1 :] ** 2 / 1e4
    np.testing.assert_allclose(column(risk, "ewma", "variance"), expected, rtol=1e-6)


def test_garch_matches_archs_forecasts_from_a_fit_before_each_block(market):
    bars, _, split, risk = market
    model = arch_model(100 * np.diff(np.log(bars.close)), dist="t", rescale=False)
    expected = []
    for block in split.blocks:
        fit = model.fit(last_obs=block.start, disp="off")
        expected.extend(fit.forecast(start=block.start - 1).variance["h.1"][: len(block)] / 1e4)
    np.testing.assert_allclose(column(risk, "garch", "variance"), expected, rtol=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_garchs_likelihood_and_its_slope_match_archs(seed):
    rng = np.random.default_rng(seed)
    returns = rng.standard_t(5, 400)
    model = arch_model(returns, dist="t", rescale=False)
    backcast = model.volatility.backcast(returns - returns.mean())

    def archs(x):
        return -model.fix([*x[:-1], 1 / x[-1]]).loglikelihood / len(returns)

    x = rng.uniform([-0.2, 0.05, 0.01, 0.5, 0.05], [0.2, 0.5, 0.2, 0.8, 0.4])
    loss, slope = garch.loss_and_slope(x, returns, backcast)
    assert loss == pytest.approx(archs(x), rel=1e-10)
    np.testing.assert_allclose(slope, approx_fprime(x, archs), atol=1e-5)


def test_regression_matches_a_gamma_glm():
    rng = np.random.default_rng(0)
    x = np.vstack([np.ones(2000), rng.normal(size=(2, 2000))])
    outcomes = np.exp([0.2, 0.5, -0.3] @ x) * rng.chisquare(3, 2000) / 3
    expected = GLM(outcomes, x.T, families.Gamma(families.links.Log())).fit().params
    np.testing.assert_allclose(
        regress([x], outcomes, np.zeros(3), np.zeros(3)), expected, atol=2e-3
    )


def test_regression_in_two_parts_finds_the_penalised_optimum():
    rng = np.random.default_rng(0)
    x, w = (np.vstack([np.ones(2000), rng.normal(size=2000)]) for _ in range(2))
    outcomes = (np.exp([0, 0.5] @ x) + np.exp([-1, 0.8] @ w)) * rng.chisquare(3, 2000) / 3
    typical, penalty = np.array([0, 0.2, -2, 0.2]), np.array([1.0, 300, 5, 50])

    def loss(b):
        h = np.exp(b[:2] @ x) + np.exp(b[2:] @ w)
        return np.sum(np.log(h) + outcomes / h) + np.sum(penalty * (b - typical) ** 2) / 2

    expected = minimize(loss, typical).x
    np.testing.assert_allclose(regress([x, w], outcomes, typical, penalty), expected, atol=5e-3)


def test_the_range_makes_har_and_the_ensemble_closer_to_the_truth_than_garch(market):
    _, truth, split, risk = market
    errors = {
        model: np.mean(np.log(column(risk, model, "variance") / truth[split.train_end :]) ** 2)
        for model in RISK_MODELS
    }
    assert max(errors["har"], errors["vol_ensemble"]) < 0.8 * min(errors["garch"], errors["ewma"])


def test_har_expects_a_jump_that_comes_every_quarter():
    bars, _ = clustered(1500, earnings=5)
    variance = column(forecast(bars, Split.even(1000, 1500, 1)), "har", "variance")
    reports = np.flatnonzero(np.arange(1000, 1500) % 65 == 40)
    assert np.median(variance[reports] / variance[reports - 10]) > 3


@pytest.mark.parametrize("best", ["ewma", "garch", "har"])
def test_the_ensemble_learns_to_follow_the_member_that_has_been_right(best):
    bars, truth = clustered(1000)
    right = np.r_[truth[1:], truth[-1]]
    members = dict.fromkeys(["ewma", "garch", "har"], 4 * right) | {best: right}
    combined = ensemble.predict(measure(bars, training_scale(bars)), members)
    assert combined[0] > 1.5 * right[0]
    np.testing.assert_allclose(combined[500:], right[500:], rtol=0.02)


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_the_unit_of_price_and_volume_does_not_matter(factor):
    bars, _ = clustered(600)
    scaled = replace(markets.with_prices(bars, lambda x: x * factor), volume=bars.volume / factor)
    assert_frame_equal(forecast(scaled).forecasts, forecast(bars).forecasts, rel_tol=1e-8)


def test_a_stored_fit_rolls_forward_and_its_latest_forecast_is_tomorrows_row():
    bars, _ = clustered(600)
    stored = TrainedRisk.from_bytes(train_risk(bars[:580], SPLIT).to_bytes())
    whole = forecast(bars)
    assert_frame_equal(stored.forecast(bars).forecasts, whole.forecasts, check_exact=True)
    latest = stored.forecast(bars[:599]).latest
    last_day = whole.forecasts.filter(pl.col("date") == pl.col("date").max())
    assert_frame_equal(latest, last_day.select(latest.columns), rel_tol=1e-12, abs_tol=0)


def test_a_halt_does_not_drain_the_variance():
    risk = forecast(markets.halted(clustered(600)[0], 420, 560))
    for model in RISK_MODELS:
        variance = column(risk, model, "variance")
        assert variance[160] > variance[20] / 5


def test_garch_is_skipped_on_a_short_window_and_nothing_takes_its_name():
    risk = forecast(clustered(60)[0], Split.even(30, 60, 3))
    assert risk.skipped == {"garch": "needs 100 training returns, has 29"}
    for frame in (risk.forecasts, risk.metrics, risk.latest):
        assert set(frame["model"]) == {"ewma", "har", "vol_ensemble"}


def test_no_test_days_give_null_scores_and_a_live_forecast():
    risk = forecast(clustered(200)[0], Split((200,)))
    assert risk.metrics.drop("model").unique().rows() == [(0, None, None, None, None)]
    assert (risk.latest["variance"] > 0).all()


def test_constant_prices_are_skipped():
    with pytest.raises(Skip, match="moves of the close"):
        forecast(markets.with_prices(clustered(600)[0], lambda x: np.full(len(x), 7.0)))


@pytest.mark.parametrize("row", [100, 590])
def test_a_negative_close_is_skipped_with_its_date(row):
    bars, _ = clustered(600)
    bars.close[row] = -37.63
    with pytest.raises(Skip, match=f"{bars.date[row]} is at or below zero"):
        forecast(bars)
