import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.diagnostic import pesaran_timmermann as reference_pt
from statsmodels.tsa.stattools import acf, diebold_mariano_test

from stockcast_dagster.evaluation.significance import (
    diebold_mariano,
    edge,
    pesaran_timmermann,
    rmse_ratio_interval,
)


def overlapping(rng, days, horizon):
    return np.convolve(rng.normal(size=days + horizon - 1), np.ones(horizon), "valid")


@pytest.mark.parametrize("days", [8, 92, 675])
@pytest.mark.parametrize("scale", [0.8, 1.0, 1.3])
def test_diebold_mariano_matches_statsmodels(days, scale):
    ours, theirs = np.random.default_rng(days).normal(size=(2, days)) * [[scale], [1]]
    result = diebold_mariano_test(np.zeros(days), ours, theirs, lags=0, harvey_adj=True)
    expected = stats.t.cdf(result.statistic, days - 1)
    assert diebold_mariano(ours**2 - theirs**2, 1) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("horizon", [5, 20])
def test_overlapping_losses_get_the_untapered_variance(horizon):
    days, loss = 900, overlapping(np.random.default_rng(1), 900, horizon)
    robust = {"maxlags": horizon - 1, "kernel": "uniform", "use_correction": False}
    statistic = sm.OLS(loss, np.ones(days)).fit(cov_type="HAC", cov_kwds=robust).tvalues[0]
    correction = np.sqrt((days + 1 - 2 * horizon + horizon * (horizon - 1) / days) / days)
    expected = stats.t.cdf(statistic * correction, days - 1)
    assert diebold_mariano(loss, horizon) == pytest.approx(expected, rel=1e-9)


def test_a_negative_untapered_variance_gives_way_to_newey_west():
    ours = np.tile([0.2, 1.3], 50) + np.random.default_rng(2).normal(0, 0.1, 100)
    result = diebold_mariano_test(
        np.zeros(100), ours, np.ones(100), lags=1, harvey_adj=True, horizon=2
    )
    assert diebold_mariano(ours**2 - 1, 2) == pytest.approx(stats.t.cdf(result.statistic, 99))


@pytest.mark.parametrize("horizon", [1, 5, 20])
def test_tests_and_intervals_keep_their_level(horizon):
    rng, days, trials = np.random.default_rng(3), 60 * horizon, 1000
    beaten = called = covered = 0
    for _ in range(trials):
        ours, theirs = overlapping(rng, days, horizon), overlapping(rng, days, horizon)
        beaten += diebold_mariano(ours**2 - theirs**2, horizon) <= 0.05
        called += pesaran_timmermann(ours > 0, theirs > 0, horizon) <= 0.05
        low, high = rmse_ratio_interval((0.9 * ours) ** 2, theirs**2, horizon)
        covered += low <= 0.9 <= high
    assert 0.03 <= beaten / trials <= 0.07
    assert 0.03 <= called / trials <= 0.07
    assert 0.92 <= covered / trials <= 0.97


def test_the_ratio_interval_is_close_to_a_paired_bootstrap():
    rng = np.random.default_rng(4)
    theirs = rng.normal(size=800)
    losses = (0.9 * theirs + rng.normal(0, 0.3, 800)) ** 2, theirs**2
    expected = stats.bootstrap(
        losses,
        lambda a, b, axis: np.sqrt(a.mean(axis) / b.mean(axis)),
        paired=True,
        n_resamples=2000,
        method="percentile",
        rng=rng,
    ).confidence_interval
    assert rmse_ratio_interval(*losses, 1) == pytest.approx(tuple(expected), abs=0.002)


@pytest.mark.parametrize("skill", [-0.2, 0, 0.3])
def test_pesaran_timmermann_matches_statsmodels(skill):
    came, noise = np.random.default_rng(5).normal(0.2, 1, (2, 300))
    said = skill * came + noise
    expected = reference_pt(came, said, alternative="larger").pvalue
    assert pesaran_timmermann(came > 0, said > 0, 1) == pytest.approx(expected, rel=1e-9)


def test_pesaran_timmermann_allows_for_overlap():
    rng = np.random.default_rng(6)
    came, said = overlapping(rng, 600, 5) > 0, overlapping(rng, 600, 5) > 0
    widening = 1 + 2 * acf(came * 1.0, nlags=4)[1:] @ acf(said * 1.0, nlags=4)[1:]
    expected = stats.norm.sf(reference_pt(came * 1.0, said * 1.0).statistic / np.sqrt(widening))
    assert pesaran_timmermann(came, said, 5) == pytest.approx(expected)


def test_a_model_that_always_calls_a_rise_has_no_direction_test():
    assert pesaran_timmermann(np.arange(50) % 3 > 0, np.ones(50, bool), 1) is None


def test_an_edge_must_hold_against_every_rival():
    noise = np.random.default_rng(7).normal(size=200)
    found = edge([noise - 1, noise + 1], 1)
    assert found["p_value"] > 0.99
    assert found["p_value_worse"] > 0.99
    assert edge([noise - 1, None], 1)["p_value"] is None


@pytest.mark.parametrize(("days", "horizon"), [(0, 1), (1, 1), (9, 5)])
def test_too_few_days_give_no_figure(days, horizon):
    loss = np.arange(days) + 1.0
    assert diebold_mariano(loss, horizon) is None
    assert pesaran_timmermann(loss > 1, loss > 2, horizon) is None
