import numpy as np
import pytest
from scipy import stats

from stockcast_dagster.evaluation.intervals import interval_bounds
from stockcast_dagster.evaluation.risk import train_risk
from stockcast_dagster.periods import Split
from tests.risk import markets
from tests.risk.markets import clustered


def naive(bars, split, target="close"):
    return bars.known(target)[split.train_end - 1 :]


def covered(bars, split, target, horizon, bounds, level=95):
    actual = getattr(bars, target)[split.train_end - 1 + horizon :]
    lower, upper = (bounds[f"{side}_{level}"][:-horizon] for side in ("lower", "upper"))
    return ((lower <= actual) & (actual <= upper))[~np.isnan(actual)]


def assert_sound(bounds, forecast):
    ladder = [bounds["lower_95"], bounds["lower_80"], forecast]
    ladder += [bounds["upper_80"], bounds["upper_95"]]
    assert np.isfinite(ladder).all()
    assert (np.diff(ladder, axis=0) >= 0).all()


@pytest.mark.parametrize("with_risk", [True, False])
@pytest.mark.parametrize("horizon", [1, 5, 20])
@pytest.mark.parametrize("target", ["close", "high", "low"])
def test_coverage_is_as_stated(market, target, horizon, with_risk):
    bars, _, split, risk = market
    forecast = naive(bars, split, target)
    bounds = interval_bounds(bars, split, target, horizon, forecast, risk if with_risk else None)
    assert_sound(bounds, forecast)
    assert covered(bars, split, target, horizon, bounds).mean() == pytest.approx(0.95, abs=0.015)
    assert covered(bars, split, target, horizon, bounds, 80).mean() == pytest.approx(0.8, abs=0.02)


def test_widths_are_near_those_of_an_oracle_and_cover_calm_and_wild_days_alike(market):
    bars, truth, split, risk = market
    bounds = interval_bounds(bars, split, "close", 1, naive(bars, split), risk)
    oracle = 2 * stats.norm.ppf(0.975) * np.sqrt(truth[split.train_end :])
    widths = np.log(bounds["upper_95"] / bounds["lower_95"])[:-1]
    assert np.median(widths / oracle) == pytest.approx(1, abs=0.1)
    hits, wild = covered(bars, split, "close", 1, bounds), oracle > np.median(oracle)
    assert hits[wild].mean() > 0.925 and hits[~wild].mean() < 0.975


def test_a_highs_misses_fall_on_both_sides(market):
    bars, _, split, risk = market
    forecast = naive(bars, split) * np.exp(0.65 * np.sqrt(risk.variance[split.train_end - 1 :]))
    bounds = interval_bounds(bars, split, "high", 1, forecast, risk)
    actual = bars.high[split.train_end :]
    assert 0.01 < np.mean(actual < bounds["lower_95"][:-1]) < 0.04
    assert 0.01 < np.mean(actual > bounds["upper_95"][:-1]) < 0.04


@pytest.mark.parametrize(("bias", "noise"), [(0, 0.01), (0.03, 0), (0.5, 0.1)])
def test_a_bad_model_gets_wider_intervals_from_its_first_day(market, bias, noise):
    bars, _, split, risk = market
    forecast = naive(bars, split) * np.random.default_rng(0).lognormal(bias, noise, 4001)
    hits = covered(
        bars, split, "close", 1, interval_bounds(bars, split, "close", 1, forecast, risk)
    )
    assert hits[:60].mean() > 0.88
    assert hits.mean() == pytest.approx(0.95, abs=0.01)


def test_a_skilled_model_earns_narrower_intervals(market):
    bars, _, split, risk = market
    last = naive(bars, split)
    half_right = np.sqrt(last * np.r_[last[1:], last[-1]])
    plain, skilled = (interval_bounds(bars, split, "close", 1, f, risk) for f in (last, half_right))
    ratios = (skilled["upper_95"] - skilled["lower_95"]) / (plain["upper_95"] - plain["lower_95"])
    assert np.median(ratios) < 0.6


def test_intervals_hold_when_volatility_jumps_fivefold():
    split, hits = Split.even(500, 590, 1), []
    for seed in range(6):
        bars, _ = clustered(590, seed, storm=(500, 590))
        risk = train_risk(bars, split).forecast(bars)
        bounds = interval_bounds(bars, split, "close", 1, naive(bars, split), risk)
        hits.append(covered(bars, split, "close", 1, bounds))
    assert np.mean(hits) > 0.92


def test_the_first_test_days_of_a_short_history_are_covered():
    split, hits = Split.even(30, 40, 3), []
    for seed in range(40):
        bars, _ = clustered(40, seed)
        risk = train_risk(bars, split).forecast(bars)
        bounds = interval_bounds(bars, split, "close", 1, naive(bars, split), risk)
        hits.append(covered(bars, split, "close", 1, bounds))
    assert np.mean(hits) == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize("flaw", markets.FLAWS)
def test_flawed_bars_get_sound_risk_and_intervals(flaw):
    bars, split = flaw(clustered(900)[0]), Split.even(500, 880, 2)
    risk = train_risk(bars, split).forecast(bars)
    variance, var, shortfall = risk.forecasts.select("variance", "var_99", "es_99").to_numpy().T
    assert not risk.skipped
    assert np.isfinite([variance, var, shortfall]).all()
    assert (variance > 0).all() and (shortfall <= var).all() and (var < 0).all()
    assert risk.metrics["breach_rate"].max() < 0.03
    for target in ("close", "high"):
        for horizon in (1, 20):
            forecast = naive(bars, split, target)
            bounds = interval_bounds(bars, split, target, horizon, forecast, risk)
            assert_sound(bounds, forecast)
            assert (bounds["lower_95"] > 0).all()
            if target == "close" and horizon == 1:
                assert covered(bars, split, target, horizon, bounds).mean() > 0.93


@pytest.mark.parametrize("shift", [1e6, 0])
def test_prices_at_or_below_zero_get_intervals_in_price_units(shift):
    bars, split = clustered(1500)[0], Split.even(500, 1500, 1)
    bars = markets.with_prices(bars, lambda x: x - np.median(bars.close) - shift)
    bounds = interval_bounds(bars, split, "close", 1, naive(bars, split), None)
    assert_sound(bounds, naive(bars, split))
    assert covered(bars, split, "close", 1, bounds).mean() == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("absurd", [-5.0, 0.0, 1e-200, 1e200])
def test_an_absurd_forecast_has_finite_bounds(market, absurd):
    bars, _, split, risk = market
    forecast = naive(bars, split).copy()
    forecast[10] = absurd
    assert_sound(interval_bounds(bars, split, "close", 1, forecast, risk), forecast)


def test_a_price_that_has_never_moved_has_no_width_until_it_does():
    bars = markets.halted(markets.copied_closes(clustered(600)[0]), 0, 200)
    split = Split.even(100, 600, 1)
    bounds = interval_bounds(bars, split, "close", 1, naive(bars, split), None)
    assert (bounds["upper_95"] == bounds["lower_95"])[:101].all()
    assert covered(bars, split, "close", 1, bounds)[101:].mean() > 0.93


def test_a_horizon_longer_than_the_history_gets_wider_bounds():
    bars, split = clustered(40)[0], Split.even(30, 40, 3)
    near, far = (
        interval_bounds(bars, split, "high", h, naive(bars, split), None) for h in (1, 250)
    )
    assert_sound(far, naive(bars, split))
    assert (far["upper_95"] > near["upper_95"]).all()


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_bounds_are_in_proportion_to_prices(market, factor):
    bars, _, split, risk = market
    scaled = markets.with_prices(bars, lambda x: x * factor)
    plain, other = (
        interval_bounds(b, split, "low", 5, naive(b, split), risk) for b in (bars, scaled)
    )
    np.testing.assert_allclose(list(other.values()), factor * np.array(list(plain.values())))
