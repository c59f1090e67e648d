import datetime as dt
import logging

import polars as pl
import pytest
import time_machine
from pytest import approx

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.calendars import named_calendar
from stockcast_dagster.ingest.vendors import contract, registry
from stockcast_dagster.orchestration.loading import price_checks
from stockcast_dagster.orchestration.tickers import follow, remove_tickers
from stockcast_dagster.settings import load_settings
from tests.fake_vendors import TOKEN
from tests.prices import make_prices

SESSIONS = named_calendar("XNYS").sessions(dt.date(2024, 5, 1), dt.date(2024, 8, 30))[:70]
BARS = make_prices(70).with_columns(date=SESSIONS).drop("adj_close")
both = pytest.mark.parametrize("vendor", ["yahoo", "tiingo"])


def at(session, hour=23, minute=0):
    moment = dt.datetime.combine(SESSIONS[session].item(), dt.time(hour, minute), dt.UTC)
    return time_machine.travel(moment)


def following(vendor, *symbols):
    return "".join(f'[ticker."{symbol}"]\nvendor = "{vendor}"\n' for symbol in symbols)


@both
def test_the_first_fetch_is_whole_and_later_ones_recent(desk, vendors, vendor):
    vendors.bars["X"] = BARS[:60]
    with at(59):
        assert desk.load(following(vendor, "X")).changed == {"X"}
    vendors.bars["X"] = BARS[:61]
    with at(60):
        loaded = desk.load()
        before = desk.file()
        assert not desk.load().messages
        assert desk.file() == before
    assert desk.column() == approx(BARS["close"][:61].to_list())
    assert desk.column("date") == BARS["date"][:61].to_list()
    assert f"to {SESSIONS[60]}: 1 new bars, 0 changed" in loaded.messages[0]
    assert str(SESSIONS[0]) not in loaded.messages[0]
    assert desk.states() == {"X": "fresh"}
    assert all(check.passed for check in price_checks(desk.warehouse))


@both
def test_a_symbol_fails_alone_after_bounded_retries_and_heals(desk, vendors, vendor, monkeypatch):
    faults = [429, 500, 404, "html", "blank", "no bars", "null bars", "hang up"]
    broken = dict(zip("ABCDEFGH", faults, strict=True))
    vendors.bars = dict.fromkeys([*broken, "X"], BARS[:40])
    with at(39):
        desk.load(following(vendor, *vendors.bars))
    vendors.bars, vendors.faults, vendors.requests = dict.fromkeys(vendors.bars, BARS), broken, []
    with at(69):
        assert desk.load().failures.keys() == broken.keys()
        assert desk.states() == dict.fromkeys(broken, "failed") | {"X": "fresh"}
        # yfinance repeats a request that ends in an HTTP error once itself.
        asked = [symbol for symbol, _ in vendors.requests]
        assert all(asked.count(symbol) in (3, 6) for symbol in broken)
        assert [len(desk.column(ticker=symbol)) for symbol in "AX"] == [40, 70]
        vendors.faults = {"A": [500, 500]}
        assert not desk.load().failures
        assert set(desk.states().values()) == {"fresh"}


@both
def test_a_first_fetch_survives_a_bad_reply(desk, vendors, vendor):
    vendors.bars, vendors.faults = {"X": BARS, "Y": BARS}, {"X": ["html"], "Y": 500}
    with at(69):
        failures = desk.load(following(vendor, "X", "Y", "Z")).failures
    assert desk.states() == {"X": "fresh", "Y": "failed", "Z": "failed"}
    assert "has no symbol Z" in failures["Z"]
    assert "failed for Y" in failures["Y"]


@both
def test_a_stalled_request_times_out(desk, vendors, vendor, monkeypatch):
    monkeypatch.setattr(contract, "TIMEOUT_SECONDS", 0.05)
    vendors.bars["X"], vendors.faults["X"] = BARS, "stall"
    assert "Timeout" in desk.load(following(vendor, "X")).failures["X"]


def test_requests_are_limited_and_a_dead_vendor_is_asked_less(desk, vendors):
    symbols = [f"S{number}" for number in range(20)]
    vendors.faults, vendors.delay = dict.fromkeys(symbols, 503), 0.01
    assert len(desk.load(following("tiingo", *symbols)).failures) == 20
    assert 1 < vendors.most_busy <= registry.CONCURRENT_REQUESTS
    assert 20 < len(vendors.requests) < 20 * registry.ATTEMPTS


@both
def test_todays_bar_waits_for_the_close(desk, vendors, vendor):
    vendors.bars["X"] = BARS
    for hour, minute, stored in ((15, 0, 69), (20, 5, 69), (20, 31, 70)):
        with at(69, hour, minute):
            desk.load(following(vendor, "X"))
        assert len(desk.column()) == stored


@both
def test_a_missing_newest_close_is_stale_until_it_comes(desk, vendors, vendor):
    vendors.bars["X"] = BARS.with_columns(pl.when(pl.col("date") < SESSIONS[69]).then("close"))
    with at(69):
        assert not desk.load(following(vendor, "X")).failures
        assert (len(desk.column()), desk.states()) == (69, {"X": "stale"})
        vendors.bars["X"] = BARS
        desk.load()
        assert (len(desk.column()), desk.states()) == (70, {"X": "fresh"})


@both
def test_ten_sessions_without_a_bar_make_a_symbol_inactive(desk, vendors, vendor):
    vendors.bars = {"X": BARS[:50], "GONE": BARS[:50]}
    for session, state in ((49, "fresh"), (58, "stale"), (59, "inactive")):
        with at(session):
            assert not desk.load(following(vendor, "X", "GONE")).failures
        assert desk.states() == {"X": state, "GONE": state}
        vendors.bars.pop("GONE", None)
    assert len(desk.column(ticker="GONE")) == 50


def test_a_symbol_that_was_not_asked_for_is_only_stale(desk, vendors):
    vendors.bars = {"X": BARS[:50], "Y": BARS[:50]}
    with at(49):
        desk.load(following("tiingo", "X", "Y"))
    with at(69):
        desk.load(fetch=False)
        assert desk.states() == {"X": "stale", "Y": "stale"}
        desk.load(tickers=["Y"])
        assert desk.states() == {"X": "stale", "Y": "inactive"}


def test_a_home_fed_daily_equals_a_fresh_one(desk, other_desk, vendors):
    day = pl.int_range(pl.len())
    quoted = BARS.with_columns(
        pl.col("open", "high", "low", "close") / pl.when(day >= 60).then(1.5).otherwise(1),
        split_factor=pl.when(day == 60).then(1.5),
        dividend=pl.when(day.is_in([57, 60, 66])).then(0.4),
    )
    ends = {"YA": 70, "TI": 70, "YB": 58, "TJ": 58}
    settings = following("yahoo", "YA", "YB") + following("tiingo", "TI", "TJ")
    for session in range(55, 70):
        vendors.bars = {symbol: quoted[: min(end, session + 1)] for symbol, end in ends.items()}
        with at(session):
            assert not desk.load(settings).failures
    with at(69):
        other_desk.load(settings)
    assert desk.states() == other_desk.states()
    assert desk.states() == {"YA": "fresh", "TI": "fresh", "YB": "inactive", "TJ": "inactive"}
    for name in ("open", "high", "low", "close", "adj_close", "volume"):
        for symbol in ends:
            fresh = other_desk.column(name, ticker=symbol)
            assert desk.column(name, ticker=symbol) == approx(fresh, rel=1e-6), (symbol, name)
        assert desk.column(name, ticker="YA") == approx(desk.column(name, ticker="TI"), rel=1e-6)


def test_changing_vendor_across_a_split_keeps_the_prices(desk, vendors):
    day = pl.int_range(pl.len())
    vendors.bars["X"] = BARS.with_columns(
        pl.col("open", "high", "low", "close") * pl.when(day < 30).then(4).otherwise(1),
        split_factor=pl.when(day == 30).then(4.0),
    )
    for vendor in ("yahoo", "tiingo", "yahoo"):
        with at(69):
            assert not follow(desk.warehouse, {"X": vendor}).failures
        assert desk.column() == approx(BARS["close"].to_list())


def test_dates_are_the_exchanges_own(desk, vendors):
    vendors.bars["BHP.AX"], vendors.zones["BHP.AX"] = BARS[:5], "Australia/Sydney"
    desk.load(following("yahoo", "BHP.AX"))
    assert desk.column("date", ticker="BHP.AX") == BARS["date"][:5].to_list()


@pytest.mark.parametrize("token", [TOKEN, "wrong-secret", "two\nline-secret", ""])
def test_the_token_goes_nowhere_but_to_the_vendor(desk, vendors, monkeypatch, caplog, token):
    monkeypatch.setenv("TIINGO_API_KEY", token)
    caplog.set_level(logging.DEBUG)
    vendors.bars["X"], vendors.faults = BARS, {"A": 500, "B": "html", "C": "hang up"}
    loaded = desk.load(following("tiingo", *"ABCX"))
    assert ("X" in loaded.failures) == (token != TOKEN)
    assert token == TOKEN or "TIINGO_API_KEY" in loaded.failures["X"]
    seen = f"{loaded} {caplog.text} {desk.everything()}"
    assert TOKEN not in seen and "secret" not in seen


def test_add_follows_what_exists_and_keeps_comments(desk, vendors):
    desk.load("# mine\nseed = 1  # lucky\n")
    vendors.bars, vendors.faults = {"AAPL": BARS, "M&M.NS": BARS}, {"DOWN": 500}
    loaded = follow(desk.warehouse, dict.fromkeys(["AAPL", "M&M.NS", "DOWN", "TYPO"], "tiingo"))
    assert loaded.failures.keys() == {"DOWN", "TYPO"}
    assert (
        load_settings(desk.home).ticker.keys() == desk.states().keys() == {"AAPL", "M&M.NS", "DOWN"}
    )
    assert desk.home.settings.read_text().startswith("# mine\nseed = 1  # lucky\n")
    assert len(desk.column(ticker="AAPL")) == 70


@pytest.mark.parametrize(
    "before",
    [
        "ticker = { a = { calendar = 'XNYS' } }\n",
        "ticker.a.calendar = 'XNYS'\nseed = 1\n",
        "[ticker]\na.calendar = 'XNYS'\n",
        "[ticker.a]\ncalendar = 'XNYS'\n[schedule]\ncron = '0 7 * * *'\n[ticker.c]\n",
    ],
)
def test_add_and_remove_edit_settings_in_any_style(desk, vendors, before):
    desk.home.settings.write_text(before)
    old = load_settings(desk.home)
    vendors.bars = {"A": BARS, "B.L": BARS[:2]}
    follow(desk.warehouse, {"A": "tiingo", "B.L": "tiingo"})
    new = load_settings(desk.home).ticker
    assert (new["A"].calendar, new["A"].vendor, new["B.L"].vendor) == ("XNYS", "tiingo", "tiingo")
    remove_tickers(desk.warehouse, ["A", "B.L"])
    old.ticker.pop("A")
    assert load_settings(desk.home) == old


def test_add_refuses_another_instrument_until_replaced(desk, vendors):
    desk.deliver(BARS.with_columns(pl.col("close").reverse() * 0.77).select("date", "close"))
    vendors.bars["X"] = BARS
    with pytest.raises(InputError, match="stockcast add X --vendor tiingo --replace"):
        follow(desk.warehouse, {"X": "tiingo"})
    assert not desk.home.settings.exists()
    follow(desk.warehouse, {"X": "tiingo"}, replace=True)
    assert desk.column() == approx(BARS["close"].to_list())
