import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from stockcast_dagster.ingest.calendars import Calendar
from stockcast_dagster.ingest.cleaning.clean import clean
from stockcast_dagster.ingest.history import by_ticker
from stockcast_dagster.settings import TickerSettings
from tests.ingest.desk import bars
from tests.prices import make_prices


def cleaned(frame, calendar="weekdays", **own):
    raw = by_ticker(frame.with_columns(ticker=pl.lit("X")))["X"]
    result, issues = clean(raw, TickerSettings(**own), Calendar(calendar))
    return result, [(issue.rule, issue.action) for issue in issues]


@pytest.mark.parametrize(
    "evidence",
    [
        {"split_factor": [None, None, 2]},
        {"adj_close": [50, 51, 52]},
        {"adj_close": [49.9, 50.9, 52]},
        {"split_factor": [None, None, 2], "adj_close": [50, 51, 52]},
        {"split_factor": [None, None, 2], "adj_close": [100, 102, 52]},
    ],
)
def test_a_split_is_applied_once(desk, evidence):
    desk.deliver(bars([100, 102, 52], high=[104, 104, 53], volume=[10, 10, 20], **evidence))
    assert desk.column() == [50, 51, 52]
    assert desk.column("high") == [52, 52, 53]
    assert desk.column("volume") == [20, 20, 20]
    assert desk.column(table="raw_prices") == [100, 102, 52]
    assert "adj_close" not in evidence or desk.column("adj_close") == approx([50, 51, 52], rel=0.01)
    assert desk.issues() == [("split", "repaired")]


@pytest.mark.parametrize("ratio", [2, 0.1, 1.05])
def test_adjusted_closes_are_never_adjusted_twice(ratio):
    closes = [50, 51, 49]
    result, issues = cleaned(bars(closes, split_factor=[None, None, ratio], adj_close=closes))
    assert result["close"].tolist() == closes
    assert issues == []


def test_a_reverse_split_and_a_small_one():
    frame = bars([1.05, 1, 10], split_factor=[None, 1.05, 0.1], adj_close=[10, 10, 10])
    assert cleaned(frame)[0]["close"] == approx([10, 10, 10])


def test_a_large_dividend_is_no_split():
    result, issues = cleaned(bars([100, 100, 50], adj_close=[50] * 3, dividend=[0, 0, 50]))
    assert result["close"].tolist() == [100, 100, 50]
    assert issues == [("large_move", "flagged")]


def test_a_fall_without_a_split_is_flagged_until_the_settings_explain_it(desk):
    desk.deliver(bars([100, 100, 48, 49]))
    assert (desk.column(), desk.issues()) == ([100, 100, 48, 49], [("large_move", "flagged")])
    assert desk.load("[ticker.x]\nsplits = { 2021-03-03 = 2 }").changed == {"X"}
    assert (desk.column(), desk.issues()) == ([50, 50, 48, 49], [("split", "repaired")])
    desk.load("[ticker.X]\nexclude_dates = [2021-03-03]")
    assert desk.column() == [100, 100, 49]
    assert ("excluded", "rejected") in desk.issues()
    desk.load("")
    assert (desk.column(), desk.issues()) == ([100, 100, 48, 49], [("large_move", "flagged")])


def test_a_declared_split_that_is_already_in_the_closes_is_not_applied():
    result, issues = cleaned(bars([50, 51, 52]), splits={dt.date(2021, 3, 3): 2})
    assert (result["close"].tolist(), issues) == ([50, 51, 52], [("split", "flagged")])


def test_a_split_on_a_rejected_bar_still_counts():
    result, _ = cleaned(bars([100, 0, 52], split_factor=[None, 2, None]))
    assert result["close"].tolist() == [50, 52]


@pytest.mark.parametrize("days", [5, 3])
def test_pence_and_pounds_are_brought_to_one_unit(desk, days):
    closes = [612.2, 609.6, 5.854, 5.872, 590.1][:days]
    desk.deliver(bars(closes, adj_close=closes, high=[620, 620, 6, 600, 600][:days]))
    assert desk.column() == approx([612.2, 609.6, 585.4, 587.2, 590.1][:days])
    assert desk.column("adj_close") == approx(desk.column())
    assert desk.column("high") == approx([620, 620, 600, 600, 600][:days])
    assert desk.issues() == [("unit", "repaired")] * min(days - 2, 2)


def test_a_collapse_is_no_change_of_unit():
    traded = bars([100, 101, 1, 1.1], high=[102, 102, 95, 1.2], low=[99, 99, 0.9, 1])
    declared = {dt.date(2021, 3, 3): 1}
    for result, issues in cleaned(traded), cleaned(traded.drop("high", "low"), splits=declared):
        assert result["close"].tolist() == [100, 101, 1, 1.1]
        assert issues == [("large_move", "flagged")]


@pytest.mark.parametrize(
    ("day", "close", "found"),
    [
        (dt.date(2021, 3, 7), 122, ("spike_on_closed_day", "rejected")),
        (dt.date(2021, 3, 7), 100.2, ("closed_day", "flagged")),
        (dt.date(2021, 3, 8), 122, ("spike", "flagged")),
    ],
)
def test_only_a_spike_on_a_closed_day_is_rejected(desk, day, close, found):
    odd = pl.DataFrame({"date": [day], "close": [float(close)]})
    desk.deliver(pl.concat([bars([100, 101, 100.5, 100, 100.4]), odd, bars([100.1, 101], 6)]))
    assert desk.issues() == [found]
    assert (close in desk.column()) == (found[1] == "flagged")


def test_a_market_that_trades_on_sundays_keeps_its_sundays():
    frame = bars([100, 101, 100.5, 100, 100.4, 80, 100, 101, 100, 100.5, 101])
    result, issues = cleaned(frame.with_columns(pl.col("date") - dt.timedelta(1)))
    assert (len(result), issues) == (11, [("spike", "flagged")])


def test_a_crash_with_its_rebounds_is_left_as_it_was():
    closes = 100 * np.cumprod([1, 0.92, 1.05, 0.95, 0.88, 1.13, 0.87, 1.06, 0.78, 1.24, 0.95])
    result, issues = cleaned(bars(closes), "XNYS")
    assert (result["close"].tolist(), issues) == (closes.tolist(), [])


def test_equal_closes_are_separate_bars(desk):
    desk.deliver(bars([5.98] * 3))
    assert (desk.column(), desk.issues()) == ([5.98] * 3, [])


@pytest.mark.parametrize(
    ("delivered", "kept"),
    [
        ((100, 98, 102), (100, None, None)),
        ((0, 101, 99), (None, 101, 99)),
        ((98, 99, 97), (98, None, 97)),
        ((102, 103, 101), (102, 103, None)),
        ((105, 101, 99), (None, 101, 99)),
        ((0, 0, 0), (None, None, None)),
    ],
)
def test_fields_that_contradict_the_close_become_null(desk, delivered, kept):
    desk.deliver(
        bars([100], **{k: [v] for k, v in zip(("open", "high", "low"), delivered, strict=True)})
    )
    assert desk.rows("SELECT open, high, low, close FROM prices") == [(*kept, 100)]
    assert desk.issues() == [("impossible_bar", "repaired")]


def test_a_close_of_zero_is_rejected_and_a_missing_one_is_no_bar(desk):
    desk.deliver(bars([100, 0, None, 101]))
    assert desk.column(table="raw_prices") == [100, 0, 101]
    assert (desk.column(), desk.issues()) == ([100, 101], [("no_price", "rejected")])


def test_negative_prices_are_stored(desk):
    desk.deliver(bars([18.27, -37.63, 10.01], open=[20, 17, -14], low=[17, -40, -16]))
    assert desk.column() == [18.27, -37.63, 10.01]
    assert desk.column("low") == [17, -40, -16]
    assert desk.issues() == [("negative_close", "flagged")]


def test_gaps_are_flagged_by_what_the_calendar_knows():
    frame = pl.concat([bars([100] * 3), bars([100] * 3, 5), bars([100], 20)])
    assert cleaned(frame, "XNYS")[1] == [("gap", "flagged")] * 2
    assert cleaned(frame)[1] == [("gap", "flagged")]


def test_later_bars_change_no_earlier_return():
    day = pl.int_range(pl.len())
    factor = pl.when(day >= 70).then(0.005).when(day >= 40).then(0.5).otherwise(1)
    frame = make_prices(200).with_columns(
        pl.col("open", "high", "low", "close") * factor, split_factor=pl.when(day == 40).then(2.0)
    )
    truth = np.diff(np.log(make_prices(200)["close"]))
    for known in (39, 41, 70, 71, 90, 200):
        returns = np.diff(np.log(cleaned(frame[:known])[0]["close"]))
        assert returns == approx(truth[: known - 1], abs=1e-12)


PRICE = st.sampled_from([None, 0, -3, 1e-300, 0.01, 1, 1.02, 2, 100, 101, 1e300])


@pytest.mark.filterwarnings("error")
@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(PRICE.filter(lambda p: p is not None), *[PRICE] * 7), min_size=1, max_size=9)
)
def test_every_bar_is_sound_or_rejected(rows):
    closes, *others = zip(*rows, strict=True)
    names = ("open", "high", "low", "adj_close", "volume", "split_factor", "dividend")
    frame = bars(closes, **dict(zip(names, others, strict=True)))
    result, issues = cleaned(frame.with_columns(pl.col("date") + dt.timedelta(3)))
    assert len(result) + sum(action == "rejected" for _, action in issues) == len(rows)
    assert np.isfinite(result["close"]).all() and result["close"].all()
    for name in ("open", "close"):
        assert not ((result[name] > result["high"]) | (result[name] < result["low"])).any()


@pytest.mark.parametrize(("doubled", "low"), [(4, 49), (5, None)])
def test_a_range_on_another_basis_than_the_close_is_null_as_a_whole(desk, doubled, low):
    closes = [50, *[100] * doubled, 50]
    count = len(closes)
    desk.deliver(bars(closes, open=[50] * count, high=[51] * count, low=[49] * count))
    assert desk.column() == closes
    assert desk.column("high") == [51, *[None] * doubled, 51]
    assert desk.column("low") == [49, *[low] * doubled, 49]
