import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal

from tests.prices import make_prices
from tests.sql.homes import TRAINING, store

PRICES = make_prices(250, autocorrelation=0.3, drift=0.0005)
ROW, CLOSE = pl.int_range(pl.len()), pl.col("close")
VARIANTS = {
    "opens": PRICES,
    "no opens": PRICES.with_columns(open=pl.lit(None, pl.Float64)),
    "opens repeat the last close": PRICES.with_columns(open=CLOSE.shift()),
    "some opens missing": PRICES.with_columns(open=pl.when(ROW % 7 > 0).then("open")),
    "dividends": PRICES.with_columns(adj_close=CLOSE * 0.99 ** (8 - ROW // 30)),
    "no adjusted closes": PRICES.with_columns(adj_close=pl.lit(None, pl.Float64)),
}


def simulate(prices, wanted, cost):
    """An account of cash and adjusted shares, valued at each close."""
    bars = prices[TRAINING - 1 :].to_dicts()
    cash, shares, trades, values = 1.0, 0.0, 0, [1.0]
    for last, bar, long in zip(bars, bars[1:], wanted, strict=False):
        adjustment = (bar["adj_close"] or bar["close"]) / bar["close"]
        fill = adjustment * (bar["close"] if bar["open"] in (None, last["close"]) else bar["open"])
        if long and not shares:
            cash, shares, trades = 0.0, cash * (1 - cost) / fill, trades + 1
        elif shares and not long:
            cash, shares, trades = shares * fill * (1 - cost), 0.0, trades + 1
        values.append(cash + shares * bar["close"] * adjustment)
    wealth, years = np.array(values), (bars[-1]["date"] - bars[0]["date"]).days / 365.25
    daily = wealth[1:] / wealth[:-1] - 1
    return {
        "annual_return": wealth[-1] ** (1 / years) - 1,
        "sharpe": daily.mean() / daily.std(ddof=1) * np.sqrt(len(daily) / years),
        "max_drawdown": (wealth / np.maximum.accumulate(wealth)).min() - 1,
        "turnover": trades / years,
    }


def trading(warehouse, ticker, model="arima"):
    query = "FROM trading WHERE ticker = ? AND model = ?"
    return warehouse.frame(query, [ticker, model]).row(0, named=True)


@pytest.mark.parametrize("variant", VARIANTS)
def test_trading_matches_an_account_kept_day_by_day(warehouse, variant):
    prices = VARIANTS[variant]
    days = store(warehouse, "A", prices).forecasts.filter(model="arima")
    wanted = (days["forecast"] > days["origin_close"]).to_list()
    found, held = trading(warehouse, "A"), simulate(prices, [True] * len(wanted), 5e-4)
    expected = simulate(prices, wanted, 5e-4)
    expected |= {f"buy_hold_{name}": held[name] for name in held if name != "turnover"}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-9)
    even, level = (
        simulate(prices, wanted, found[name] / 1e4)["annual_return"]
        for name in ("break_even_bps", "match_buy_hold_bps")
    )
    assert (even, level) == pytest.approx((0, held["annual_return"]), abs=1e-9)


def test_a_forecast_cannot_earn_the_gap_before_its_fill(warehouse):
    store(warehouse, "A", PRICES[: TRAINING + 3].with_columns(open=CLOSE))
    # Long just for the one session whose whole move, a doubling, comes overnight.
    day = PRICES["date"][TRAINING + 1]
    warehouse.execute("UPDATE prices SET (open, close, adj_close) = (10, 10, 10)")
    warehouse.execute(
        "UPDATE prices SET (open, close, adj_close) = (20, 20, 20) WHERE date >= ?", [day]
    )
    warehouse.execute("UPDATE forecasts SET forecast = origin_close * (1 + (date = ?)::INT)", [day])
    days = "FROM trading_days WHERE model = 'arima' ORDER BY date"
    assert warehouse.rows(f"SELECT position, gross_return {days}") == [(0, 0), (1, 0), (0, 0)]


def test_later_prices_change_no_earlier_day(warehouse):
    store(warehouse, "A", PRICES)
    later = pl.when(ROW > 150).then(cs.float() * 1.5).otherwise(cs.float())
    store(warehouse, "B", PRICES.with_columns(later))
    query = "SELECT * EXCLUDE ticker FROM trading_days WHERE ticker = ? AND date <= ? ORDER BY ALL"
    assert_frame_equal(*(warehouse.frame(query, [ticker, PRICES["date"][150]]) for ticker in "AB"))


def test_naive_stays_flat_and_unusable_prices_are_left_out(warehouse):
    store(warehouse, "A", PRICES)
    store(
        warehouse, "OIL", PRICES.with_columns(close=pl.when(ROW == 99).then(-37).otherwise(CLOSE))
    )
    store(warehouse, "WEEKLY", PRICES, horizon=5)
    store(warehouse, "ONE_DAY", PRICES[: TRAINING + 1].with_columns(open=CLOSE / 100))
    found = trading(warehouse, "A", "naive")
    assert [found[name] for name in ("annual_return", "turnover", "sharpe")] == [0, 0, None]
    everything = warehouse.frame("FROM trading")
    assert set(everything["ticker"]) == {"A", "ONE_DAY"}
    assert all(everything.select(cs.float().is_finite().all()).row(0))
