"""A home that is refreshed each morning from a vendor."""

import datetime as dt

import exchange_calendars
import polars as pl
import pytest
import time_machine
from polars.testing import assert_frame_equal

from tests.fake_vendors import FakeVendors
from tests.prices import make_prices

pytestmark = pytest.mark.usefixtures("threads")

SESSIONS = [
    day.date()
    for day in exchange_calendars.get_calendar("XNYS").sessions_in_range("2020-01-02", "2020-08-31")
]
JULY_2 = SESSIONS.index(dt.date(2020, 7, 2))


def listed(seed):
    return make_prices(len(SESSIONS), seed).with_columns(date=pl.Series(SESSIONS))


def with_split(bars, day):
    shares = pl.when(pl.col("date") >= day).then(2.0).otherwise(1.0)
    return bars.with_columns(
        pl.col("open", "high", "low", "close") / shares,
        pl.col("volume") * shares,
        split_factor=pl.when(date=day).then(2.0).otherwise(1.0),
    )


def morning_after(day, hour=6):
    return time_machine.travel(dt.datetime.combine(day + dt.timedelta(1), dt.time(hour), dt.UTC))


@pytest.fixture
def vendors(monkeypatch):
    with FakeVendors() as fake:
        fake.patch_yahoo(monkeypatch)
        for name, value in fake.environment.items():
            monkeypatch.setenv(name, value)
        yield fake


def refresh_after(desk, vendors, day, history, hour=6):
    vendors.bars = {name: bars.filter(pl.col("date") <= day) for name, bars in history.items()}
    with morning_after(day, hour):
        return desk.refresh()


def test_thirty_daily_refreshes_equal_one_fresh_build(desk, other, vendors):
    days = SESSIONS[JULY_2 : JULY_2 + 30]
    history = {
        "SPLIT": with_split(listed(1), days[8]),
        "PAYS": listed(2).with_columns(dividend=pl.when(date=days[24]).then(0.9).otherwise(0.0)),
        "GONE": listed(3).filter(pl.col("date") <= days[5]),
    }
    followed = {"SPLIT": "yahoo", "PAYS": "tiingo", "GONE": "tiingo"}
    for each in (desk, other):
        each.configure(ticker={name: {"vendor": vendor} for name, vendor in followed.items()})
    first_issued, training_days = {}, []
    for day in days:
        progress = refresh_after(desk, vendors, day, history)
        assert progress.failures == []
        training_days += [day] if progress.trained else []
        for *key, forecast in desk.rows(
            "SELECT ticker, model, origin_date, forecast FROM next_forecasts"
        ):
            first_issued.setdefault(tuple(key), forecast)
    assert training_days == [days[0], days[8], dt.date(2020, 8, 3)]

    refresh_after(other, vendors, days[-1], history)
    for table, fresh in other.results().items():
        assert_frame_equal(desk.results([table])[table], fresh, rel_tol=1e-6, abs_tol=1e-9)

    ledger = desk.rows("SELECT ticker, model, origin_date, forecast FROM issued_forecasts")
    assert {row[:3]: row[3] for row in ledger} == first_issued
    assert len(ledger) == 4 * (30 + 30 + 6)
    assert desk.rows(
        "SELECT ticker, status, count(*) FROM track_record WHERE model = 'naive' "
        "GROUP BY ALL ORDER BY ALL"
    ) == [
        ("GONE", "scored", 5), ("GONE", "unresolved", 1), ("PAYS", "pending", 1),
        ("PAYS", "scored", 29), ("SPLIT", "pending", 1), ("SPLIT", "scored", 29),
    ]  # fmt: skip
    assert desk.values("SELECT max(abs(error / actual)) FROM track_record")[0] < 0.05
    assert desk.values("SELECT state FROM ticker_status WHERE ticker = 'GONE'") == ["inactive"]
    assert desk.values("SELECT min(date) FROM issued_forecasts") == [dt.date(2020, 7, 6)]


def test_an_outage_fails_one_ticker_and_the_next_run_catches_up(desk, vendors):
    desk.configure(ticker={name: {"vendor": "tiingo"} for name in "AB"}, models=["naive"])
    history = {"A": listed(1), "B": listed(2)}
    origins = "SELECT DISTINCT ticker, origin_date, stale FROM next_forecasts ORDER BY ALL"
    first, second, later = SESSIONS[JULY_2], SESSIONS[JULY_2 + 1], SESSIONS[JULY_2 + 6]
    refresh_after(desk, vendors, first, history)

    vendors.faults["A"] = "html"
    [failure] = refresh_after(desk, vendors, second, history).failures
    assert failure.startswith("A: ")
    assert desk.rows(origins) == [("A", first, True), ("B", second, False)]

    vendors.faults.clear()
    assert refresh_after(desk, vendors, later, history, hour=15).failures == []
    assert desk.rows(origins) == [("A", later, False), ("B", later, False)]
    # New York had opened by 15:00 UTC.
    assert desk.values(
        f"SELECT DISTINCT status FROM track_record WHERE origin_date = '{later}'"
    ) == ["late"]


def test_the_ledger_outlasts_a_correction_and_a_removal(desk):
    bars = listed(1).head(JULY_2 + 1)
    desk.load(A=bars, B=listed(2))
    desk.refresh()
    issued = desk.results(["issued_forecasts"])["issued_forecasts"]
    last = pl.when(date=SESSIONS[JULY_2]).then(1.003).otherwise(1)
    desk.load(A=bars.with_columns(pl.col("close", "adj_close", "high") * last))
    desk.refresh(force=True)
    assert desk.rows(
        "SELECT ticker, forecast FROM next_forecasts "
        "EXCEPT SELECT ticker, forecast FROM issued_forecasts"
    )
    desk.cli("remove", "A")
    assert desk.values("SELECT DISTINCT ticker FROM next_forecasts") == ["B"]
    assert_frame_equal(desk.results(["issued_forecasts"])["issued_forecasts"], issued)


def test_forecast_says_how_to_add_an_open_ended_period(desk):
    desk.configure({"whole": {"end": dt.date(2020, 6, 30)}})
    desk.load(A=listed(1))
    desk.refresh()
    assert "whole = {}" in desk.cli("forecast", status=2).stderr
