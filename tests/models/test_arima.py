"""ARIMA and the ADF tests, against statsmodels."""

import json

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.signal import lfilter
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.stattools import adfuller

from stockcast_dagster.errors import Skip
from stockcast_dagster.evaluation.walk_forward import walk_forward
from stockcast_dagster.models.arima import Arima
from stockcast_dagster.models.arima_fit import ArimaFit
from stockcast_dagster.models.arima_search import CRITERIA, fit, search
from stockcast_dagster.models.arma_likelihood import MARGIN, Likelihood
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.models.contract import Task
from stockcast_dagster.models.stationarity import differences_needed, stationarity
from stockcast_dagster.periods import Split
from tests.prices import make_prices

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def simulate(ar=(), ma=(), d=1, n=400, seed=0, deviation=0.01):
    shocks = np.random.default_rng(seed).normal(0, deviation, n + 200)
    series = lfilter([1, *ma], [1, *np.negative(ar)], shocks)[200:]
    for _ in range(d):
        series = series.cumsum()
    return 4 + series


def reference(series, order, params):
    model = ARIMA(series, order=order, trend=[0] * order[1] + [1])
    return model.filter(params, cov_type="none")


def bars_of(close):
    return Bars.from_frame(make_prices(len(close)).select("date").with_columns(close=close))


def order_of(row):
    return row["p"], row["d"], row["q"]


@pytest.mark.parametrize("n", [6, 7, 30, 251, 1200])
@pytest.mark.parametrize("ma", [(), (-0.8,), (0, 0, 0, 0.6)])
def test_adf_matches_statsmodels(n, ma):
    close = np.exp(simulate(ma=ma, n=n, seed=n))
    rows = stationarity(close)
    assert [row["series"] for row in rows] == ["level", "difference"]
    for row, series in zip(rows, (close, np.diff(close)), strict=True):
        expected = adfuller(series, result_object=True)
        assert row["statistic"] == pytest.approx(expected.statistic)
        assert row["p_value"] == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(
    "close",
    [[], [5.0], [5.0, 6.0, 5.5], [7.0] * 300, np.arange(1, 300) * 0.1, [7.0, 8.0] * 50],
    ids=["empty", "one", "three", "constant", "straight", "alternating"],
)
def test_adf_is_undefined_without_noise_to_test(close):
    for row in stationarity(np.array(close)):
        assert (row["statistic"], row["p_value"]) == (None, None)


@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_adf_ignores_units(factor):
    close = np.exp(simulate())
    for row, scaled in zip(stationarity(close), stationarity(close * factor), strict=True):
        assert scaled == pytest.approx(row)


@pytest.mark.parametrize("d", [0, 1, 2])
def test_d_is_the_order_of_integration(d):
    assert differences_needed(simulate(ar=[0.3], d=d)) == d


def test_a_short_walk_is_not_taken_for_stationary():
    walks = [simulate(n=31, seed=seed) for seed in range(60)]
    assert any(adfuller(walk, result_object=True).pvalue < 0.01 for walk in walks)
    assert all(differences_needed(walk) > 0 for walk in walks)


def test_a_walk_that_opens_with_a_crash_is_not_taken_for_stationary():
    rng = np.random.default_rng(0)
    crash = np.r_[np.linspace(0.4, 0, 8), np.zeros(272)]
    walks = [crash + rng.normal(0, 0.01, 280).cumsum() for _ in range(40)]
    assert sum(adfuller(walk, result_object=True).pvalue < 0.01 for walk in walks) >= 10
    assert sum(differences_needed(walk) == 0 for walk in walks) <= 3


def test_a_short_walk_is_not_differenced_twice_for_want_of_data():
    walks = [simulate(n=30, seed=seed) for seed in range(20)]
    assert any(adfuller(np.diff(walk), result_object=True).pvalue > 0.05 for walk in walks)
    assert all(differences_needed(walk) < 2 for walk in walks)


@pytest.mark.parametrize("kind", ["conditional", "exact"])
@pytest.mark.parametrize("levels", [False, True])
@pytest.mark.parametrize(("p", "q"), [(2, 3), (3, 0), (0, 2)])
def test_the_gradient_matches_finite_differences(kind, levels, p, q):
    at = getattr(Likelihood(np.random.default_rng(0).normal(size=80), 3, levels), kind)
    x = np.array([0.5, -0.3, 0.2, 0.4, 0.3])[: p + q]
    expected = [
        (at(x - h, p).deviance - at(x + h, p).deviance) / 4e-6 for h in 1e-6 * np.eye(p + q)
    ]
    np.testing.assert_allclose(at(x, p).slopes()[0], expected, rtol=1e-5, atol=1e-6)


def test_the_test_of_roots_agrees_with_finding_them():
    rng = np.random.default_rng(0)
    likelihood = Likelihood(rng.normal(size=50), 4, levels=False)
    draws = rng.normal(0, 0.5, (300, 7))
    expected = [
        max(np.abs([*np.roots([1, *-x[:3]]), *np.roots([1, *x[3:]])])) < 1 / MARGIN for x in draws
    ]
    assert 30 < sum(expected) < 270
    assert [likelihood.allows(x, 3) for x in draws] == expected


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("d", [0, 1, 2])
def test_the_search_table_agrees_with_statsmodels_and_sorts_truly(d, criterion):
    series = simulate(ar=[0.6, -0.3], ma=[0.4], d=d, seed=d)
    found = search(series, 4, 3, criterion)
    assert [order_of(row) for row in found.rows] == [(p, d, q) for p in range(5) for q in range(4)]
    leaders = [row for row in found.rows if row["params"]]
    assert 1 < len(leaders) < len(found.rows)
    for row in leaders:
        expected = reference(series, order_of(row), row["params"])
        for by in CRITERIA:
            assert row[by] == pytest.approx(getattr(expected, by), abs=1e-3)
    assert all(min(found.rows, key=lambda row: row[by]) in leaders for by in CRITERIA)
    (chosen,) = (row for row in found.rows if row["chosen"])
    assert chosen is min(found.rows, key=lambda row: row[criterion])
    assert found.best == ArimaFit(order_of(chosen), tuple(chosen["params"]))


@pytest.mark.parametrize("d", [0, 1])
def test_conditional_scores_are_on_the_scale_of_exact_ones(d):
    # Levels that start far from their mean, which a start from zero would take for a huge shock.
    series = simulate(ar=[0.99 if d == 0 else 0.3], d=d, n=1500)
    series += 0.2 * 0.99 ** np.arange(1500) * (d == 0)
    rows = [row for row in search(series, 3, 2, d=d).rows if row["p"] and not row["params"]]
    assert rows
    for row in rows:
        exact = reference(series, order_of(row), fit(series, order_of(row)).params)
        assert row["aic"] == pytest.approx(exact.aic, abs=5)


def test_scores_stay_exact_when_the_variance_is_tiny():
    series = simulate(ar=[0.5], ma=[0.3], deviation=1e-7)
    found = search(series, 2, 2)
    (p, _, q), (drift, *terms, variance) = found.best.order, found.best.params
    rescaled = reference(np.diff(series) * 1e7, (p, 0, q), [drift * 1e7, *terms, variance * 1e14])
    expected = rescaled.aic - 2 * (len(series) - 1) * np.log(1e7)
    assert min(row["aic"] for row in found.rows) == pytest.approx(expected, abs=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("order", [(0, 1, 0), (2, 1, 1), (0, 1, 2), (1, 0, 1)])
def test_a_fit_is_as_likely_as_statsmodels_own(order):
    series = simulate(ar=[0.6, -0.3], ma=[0.4], d=order[1], n=250, deviation=1.0)
    theirs = ARIMA(series, order=order, trend=[0] * order[1] + [1]).fit()
    ours = fit(series, order)
    assert reference(series, order, ours.params).llf > theirs.llf - 0.01
    np.testing.assert_allclose(ours.params, theirs.params, atol=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_a_narrow_cycle(seed):
    ar, ma = [2 * 0.97 * np.cos(1.9), -(0.97**2)], [-2 * 0.92 * np.cos(1.9), 0.92**2]
    series = simulate(ar, ma, n=1500, seed=seed)
    truth = reference(series, (2, 1, 2), [0, *ar, *ma, 1e-4])
    assert min(row["aic"] for row in search(series, 2, 2, d=1).rows) < truth.aic


def test_bic_recovers_the_true_order():
    series = simulate(ar=[0.6, -0.4], ma=[0.5], n=2000)
    assert search(series, 5, 5, "bic").best.order == (2, 1, 1)


@pytest.mark.parametrize("order", [(0, 1, 0), (2, 0, 1), (1, 1, 3), (1, 2, 1)])
def test_forecasts_and_residuals_match_statsmodels_on_each_history(order):
    series = simulate(ar=[0.5], ma=[0.3], d=order[1], n=200)
    process = fit(series[:150], order)
    origins = np.array([order[1] + 1, 149, 170, 199])
    expected = np.array(
        [reference(series[: t + 1], order, process.params).forecast(7) for t in origins]
    )
    for horizon in (1, 7):
        forecasts = process.forecast(series, origins, horizon)
        np.testing.assert_allclose(forecasts, expected[:, horizon - 1], atol=1e-6)
    np.testing.assert_allclose(process.long_forecast(series, 7), expected[-1], atol=1e-6)
    one_step = process.forecast(series, np.arange(1, 199))
    np.testing.assert_allclose(process.residuals(series)[2:], series[2:] - one_step, atol=1e-9)


def test_the_first_bar_is_an_origin_and_no_origins_give_no_forecasts():
    series = simulate()
    process = ArimaFit((1, 1, 1), (0.002, 0.5, 0.2, 1e-4))
    assert process.forecast(series, np.array([0]), 3) == pytest.approx([series[0] + 0.006])
    assert process.forecast(series, np.array([], np.int64)).shape == (0,)


def test_ljung_box_matches_statsmodels_and_flags_a_missing_term():
    series = simulate(ar=[0.5])
    process = fit(series, (1, 1, 1))
    found = process.diagnostics(series)
    residuals = reference(series, process.order, process.params).resid[1:]
    expected = acorr_ljungbox(residuals, [found["ljung_box_lags"]], model_df=2).iloc[0]
    assert found["ljung_box_statistic"] == pytest.approx(expected["lb_stat"], rel=1e-4)
    assert found["ljung_box_p"] == pytest.approx(expected["lb_pvalue"], rel=1e-4)
    assert fit(series, (0, 1, 0)).diagnostics(series)["ljung_box_p"] < 1e-6


@pytest.mark.parametrize("factor", [1e-6, 1e6])
@pytest.mark.parametrize("logs", [False, True])
def test_units_change_neither_the_order_nor_the_forecasts(factor, logs):
    there, back = (np.log, np.exp) if logs else (np.asarray, np.asarray)
    close, origins = np.exp(simulate(ar=[0.3], seed=3)), np.arange(300, 400)
    plain, scaled = (search(there(close[:300] * k)).best for k in (1, factor))
    assert scaled.order == plain.order
    np.testing.assert_allclose(
        back(scaled.forecast(there(close * factor), origins, 5)),
        back(plain.forecast(there(close), origins, 5)) * factor,
        rtol=1e-7,
    )


@pytest.mark.parametrize(("bars", "terms"), [(30, 0), (60, 3), (230, 20)])
def test_the_grid_is_limited_to_what_the_bars_support(bars, terms):
    assert max(row["p"] + row["q"] for row in search(simulate(n=bars)).rows) == terms


@pytest.mark.parametrize(
    ("close", "reason"),
    [
        (np.full(300, 7.0), "constant"),
        (np.ones(300), "constant"),
        (1.001 ** np.arange(300), "constant rate"),
        (np.arange(1.0, 6.0), "needs 20 training bars, has 5"),
    ],
)
def test_prices_with_nothing_to_estimate_are_skipped(close, reason):
    with pytest.raises(Skip, match=reason):
        Arima().choose(bars_of(close), "close", 0)


DAYS = np.arange(200)
DEGENERATE = {
    "alternating": 7.0 + DAYS % 2,
    "one jump": 7.0 + (DAYS > 100),
    "one spike": 7.0 + (DAYS == 100),
    "a sine": 7 + np.sin(DAYS / 5),
    "a line": 7.0 + DAYS,
    "a peg": 3.75 + 1e-4 * np.random.default_rng(0).integers(-1, 2, 200),
}


@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_prices_get_finite_scores_and_sane_forecasts(name):
    bars, model = bars_of(DEGENERATE[name]), Arima()
    choice = model.choose(bars, "close", 0)
    fitted = model.fit(bars, Task(), choice)
    json.dumps([choice, fitted.details()], allow_nan=False)
    errors = fitted.predict(bars, DAYS[150:-1]) - bars.close[151:]
    assert np.abs(errors).max() < np.ptp(bars.close)


def test_refits_keep_the_order_and_the_stored_model_forecasts_the_target():
    bars, model = Bars.from_frame(make_prices(500, autocorrelation=0.3)), Arima(max_p=3, max_q=3)
    trained = walk_forward(model, bars, Split.even(375, 500, 3), "high", [5], 0)[5]
    details, order = trained.details, tuple(trained.choice["order"])
    assert tuple(details["order"]) == order
    assert trained.spec == "ARIMA({},{},{})".format(*order)
    assert list(details["params"]) != trained.choice["params"]
    expected = reference(np.log(bars.high), order, details["params"])
    stored = model.load(trained.fitted.to_bytes())
    assert stored.predict(bars, np.array([499])) == pytest.approx(np.exp(expected.forecast(5)[-1:]))
    np.testing.assert_allclose(stored.residuals(bars)[1:], expected.resid[1:], atol=1e-6)


def test_later_values_change_no_earlier_residual():
    series = simulate(ar=[0.5], ma=[0.3])
    process, changed = fit(series[:200], (2, 1, 2)), np.r_[series[:301], series[301:] * 3]
    before, after = process.residuals(series), process.residuals(changed)
    np.testing.assert_array_equal(before[:301], after[:301])
    assert before[301] != after[301]


@pytest.mark.parametrize("settings", [{"max_p": -1}, {"max_q": 21}, {"criterion": "aicc"}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValidationError, match=next(iter(settings))):
        Arima(**settings)
