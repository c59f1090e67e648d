import numpy as np
import pytest
from arch.univariate.backtest import christoffersen_independence, kupiec_pof
from scipy import stats

from stockcast_dagster.evaluation.calibration import WINDOW, ranked_history
from stockcast_dagster.evaluation.value_at_risk import christoffersen, kupiec, value_at_risk


@pytest.mark.parametrize("rate", [0.004, 0.01, 0.05, 0.6])
@pytest.mark.parametrize("run", [1, 2])
def test_both_tests_match_arch(rate, run):
    breaches = np.repeat(np.random.default_rng(3).random(900) < rate, run)
    returns, limit = -2.0 * breaches, np.ones(len(breaches))
    assert kupiec(breaches) == pytest.approx(kupiec_pof(returns, limit, 0.01).pval, abs=1e-12)
    expected = christoffersen_independence(returns, limit).pval
    assert christoffersen(breaches) == pytest.approx(expected, abs=1e-12)


def test_without_breaches_kupiec_has_an_answer_and_christoffersen_has_none():
    none = np.zeros(500, bool)
    assert kupiec(none) == pytest.approx(stats.chi2.sf(-1000 * np.log(0.99), 1))
    assert christoffersen(none) is None


def test_metrics_are_those_of_the_stored_forecasts(market):
    risk = market[-1]
    for scores in risk.metrics.iter_rows(named=True):
        rows = risk.forecasts.filter(model=scores["model"])
        returns, limit = rows["log_return"].to_numpy(), -rows["var_99"].to_numpy()
        assert scores["n"] == len(rows)
        assert scores["breach_rate"] == pytest.approx(np.mean(returns < -limit))
        assert 0.007 < scores["breach_rate"] < 0.013
        assert scores["kupiec_p"] == pytest.approx(kupiec_pof(returns, limit, 0.01).pval)
        expected = christoffersen_independence(returns, limit).pval
        assert scores["christoffersen_p"] == pytest.approx(expected)


@pytest.mark.parametrize("law", [stats.norm(), stats.t(4)], ids=["normal", "t4"])
def test_value_at_risk_and_shortfall_approach_those_of_the_true_law(law):
    returns = 0.01 * law.rvs(20_000, random_state=0)
    var, shortfall = value_at_risk(returns, np.full(len(returns), 1e-4 * law.var()), 2500)
    quantile = law.ppf(0.01)
    assert var.mean() == pytest.approx(0.01 * quantile, rel=0.07)
    tail_mean = law.expect(ub=quantile, conditional=True)
    assert shortfall.mean() == pytest.approx(0.01 * tail_mean, rel=0.1)


def test_a_price_that_only_rises_still_has_a_loss_at_risk():
    returns = np.random.default_rng(0).uniform(0.001, 0.002, 4000)
    var, shortfall = value_at_risk(returns, np.full(4000, 2e-6), 50)
    assert (shortfall < var).all() and (var < 0).all()


def test_the_ranked_history_is_the_sorted_window():
    values = np.random.default_rng(0).normal(size=WINDOW + 600).round(2)
    values[::11] = np.nan
    first, padding = WINDOW, np.array([0.5, -9.0])
    for row, ranked in enumerate(ranked_history(values, first, padding), first):
        known = values[: row + 1][~np.isnan(values[: row + 1])]
        np.testing.assert_array_equal(ranked, np.sort(np.r_[padding, known[-WINDOW:]]))
    assert row == len(values) - 1
