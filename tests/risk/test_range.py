from dataclasses import replace

import numpy as np
import pytest

from stockcast_dagster.errors import Skip
from stockcast_dagster.evaluation.walk_forward import walk_forward
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.models.baselines import CloseAnchored, Naive
from stockcast_dagster.models.contract import Task
from stockcast_dagster.models.range import Range
from tests.prices import make_prices
from tests.risk import markets
from tests.risk.markets import clustered


def predict(bars, target, horizon=1):
    stored = Range().fit(bars[:400], Task(target, horizon), {}).to_bytes()
    return Range().load(stored).predict(bars, np.arange(399, len(bars)))


@pytest.mark.parametrize("target", ["high", "low"])
def test_it_beats_both_baselines_without_bias(market, target):
    bars, _, split, _ = market
    errors = [
        np.log(
            walk_forward(model, bars, split, target, [1], 0)[1].forecast(bars)[:-1]
            / getattr(bars, target)[split.train_end :]
        )
        for model in (Range(), CloseAnchored(), Naive())
    ]
    ours, anchored, naive = np.sqrt(np.mean(np.square(errors), axis=1))
    assert ours < 0.99 * anchored and ours < 0.85 * naive
    assert abs(errors[0].mean()) < 0.05 * ours


def test_it_leans_with_todays_move_where_moves_carry_on():
    bars = Bars.from_frame(make_prices(3000, autocorrelation=0.3))
    high, low = (Range().fit(bars, Task(target), {}).details() for target in ("high", "low"))
    assert high["momentum"] > 0.1 and low["momentum"] < -0.1


@pytest.mark.parametrize("target", ["high", "low"])
def test_it_holds_up_when_most_days_have_no_trade(target):
    bars, _ = clustered(1200)
    traded = np.random.default_rng(0).random(1200) < 0.25
    traded[0] = True
    rows = np.cumsum(traded) - 1
    thin = markets.with_prices(bars, lambda x: np.where(traded, x[rows], bars.close[rows]))
    anchored = CloseAnchored().fit(thin, Task(target), {}).predict(thin, np.arange(399, 1200))
    ours, theirs = (
        np.linalg.norm(np.log(forecast[:-1] / getattr(thin, target)[400:]))
        for forecast in (predict(thin, target), anchored)
    )
    assert ours < 1.02 * theirs


def falling(bars):
    """Each day opens far below the last close, so the mean high is below it too."""
    return markets.with_prices(bars, lambda x: x * 0.93 ** np.arange(len(x)))


@pytest.mark.parametrize("horizon", [1, 5, 20])
@pytest.mark.parametrize("flaw", [falling, *markets.FLAWS[2:]])
def test_its_low_is_never_above_its_high(flaw, horizon):
    bars = flaw(clustered(600)[0])
    low, high, close = (
        predict(bars, "low", horizon),
        predict(bars, "high", horizon),
        bars.close[399:],
    )
    assert ((low > 0) & (low <= close) & (close <= high) & (high < 3 * close)).all()


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_forecasts_are_in_proportion_to_prices(factor):
    bars, _ = clustered(600)
    scaled = markets.with_prices(bars, lambda x: x * factor)
    np.testing.assert_allclose(predict(scaled, "high"), factor * predict(bars, "high"))


def test_it_needs_no_opens():
    bars, _ = clustered(600)
    without = replace(bars, open=np.full(600, np.nan))
    np.testing.assert_allclose(predict(without, "high"), predict(bars, "high"), rtol=0.01)


@pytest.mark.parametrize(
    ("flaw", "horizon"),
    [(markets.closes_only, 1), (markets.copied_closes, 1), (markets.no_volume, 500)],
)
def test_it_is_skipped_without_enough_ranges(flaw, horizon):
    with pytest.raises(Skip, match="needs 20 training days with a high above the low"):
        predict(flaw(clustered(600)[0]), "high", horizon)
