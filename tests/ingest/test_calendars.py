import datetime as dt

import numpy as np
import pytest

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest import calendars
from stockcast_dagster.ingest.calendars import Calendar, calendar_for
from stockcast_dagster.ingest.exchanges import INDICES, SUFFIXES
from stockcast_dagster.orchestration.loading import check_ticker_settings, ticker_calendars
from stockcast_dagster.settings import Settings, TickerSettings
from tests.prices import make_prices

NEW_YORK = Calendar("XNYS")
YEAR = dt.date(2021, 1, 1), dt.date(2021, 12, 31)


@pytest.mark.parametrize(
    ("origin", "ahead", "opens_at"),
    [
        ("2020-07-02", 1, "2020-07-06 13:30"),
        ("2025-01-08", 1, "2025-01-10 14:30"),
        ("2024-12-20", 5, "2024-12-30 14:30"),
    ],
)
def test_new_yorks_next_sessions(origin, ahead, opens_at):
    opens = dt.datetime.fromisoformat(opens_at)
    assert NEW_YORK.session_after(dt.date.fromisoformat(origin), ahead) == (
        opens.date(),
        opens,
        None,
    )


def test_past_the_calendars_end_it_is_the_next_weekday_with_a_warning():
    session = NEW_YORK.session_after(dt.date(2099, 12, 25))
    assert session.date == dt.date(2099, 12, 28)
    assert "calendar ends on" in session.note


@pytest.mark.parametrize(
    ("name", "now", "closed"),
    [
        ("XNYS", "2024-07-03 16:59", "2024-07-02"),
        ("XNYS", "2024-07-03 13:00-04:00", "2024-07-03"),
        ("XNYS", "2024-07-05 06:00", "2024-07-03"),
        ("weekdays", "2024-07-08 23:59", "2024-07-05"),
        ("24/7", "2024-07-08 00:00", "2024-07-07"),
    ],
)
def test_the_last_closed_session(name, now, closed):
    assert str(Calendar(name).last_closed(dt.datetime.fromisoformat(now))) == closed


@pytest.mark.parametrize(
    ("ticker", "own", "name"),
    [
        ("0700.HK", {}, "XHKG"),
        ("0700.HK", {"calendar": "XLON"}, "XLON"),
        ("^FTSE", {"vendor": "yahoo"}, "XLON"),
        ("BRK-B", {"vendor": "yahoo"}, "XNYS"),
        ("EURUSD=X", {"vendor": "yahoo"}, "weekdays"),
        ("L", {}, "weekdays"),
    ],
)
def test_the_setting_or_the_symbol_names_the_calendar(ticker, own, name):
    assert calendar_for(ticker, TickerSettings(**own)).name == name


def test_a_bare_ticker_takes_the_calendar_that_its_dates_keep(desk):
    weekdays = Calendar("weekdays").sessions(*YEAR)
    dates = {
        "XNYS": np.delete(NEW_YORK.sessions(*YEAR), 100),
        "24/7": Calendar("24/7").sessions(*YEAR),
        "weekdays": np.delete(weekdays, [24, 57, 95, 96, 142, 143]),
    }
    for name, days in dates.items():
        desk.deliver(make_prices(len(days)).with_columns(date=days), ticker=name)
    found = ticker_calendars(desk.warehouse, Settings())
    assert {ticker: c.name for ticker, c in found.items()} == {n.upper(): n for n in dates}
    assert desk.rows("SELECT ticker, rule FROM price_issues") == [("XNYS", "gap")]


def test_every_listed_exchange_exists():
    names = {*SUFFIXES.values(), *INDICES.values()}
    check_ticker_settings(Settings(ticker={name: {"calendar": name} for name in names}))


@pytest.mark.parametrize(
    ("ticker", "own", "message"),
    [
        ("A", {"calendar": "xlon"}, "Did you mean XLON"),
        ("A", {"vendor": "yahooo"}, "Did you mean yahoo"),
        ("BRK/B", {"vendor": "yahoo"}, "BRK-B"),
    ],
)
def test_unknown_names_are_refused(ticker, own, message):
    with pytest.raises(InputError, match=message):
        check_ticker_settings(Settings(ticker={ticker: own}))


def test_a_kept_calendar_is_not_built_again(tmp_path, monkeypatch):
    built = Calendar("XNYS", tmp_path).sessions(*YEAR)
    monkeypatch.delattr(calendars, "_built_hours")
    assert len(built) == 252
    assert (Calendar("XNYS", tmp_path).sessions(*YEAR) == built).all()


@pytest.mark.parametrize("name", ["weekdays", "24/7", "24/5", "CMES"])
def test_the_default_refresh_is_in_time_for_a_session_round_the_clock(name):
    calendar, refresh = Calendar(name), dt.datetime(2024, 1, 10, 6, 30)
    session = calendar.session_after(calendar.last_closed(refresh))
    assert session.date == refresh.date()
    assert refresh < session.opens_at <= refresh.replace(hour=8, minute=0)
