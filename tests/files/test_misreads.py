"""Files that invite a plausible but wrong reading."""

import datetime as dt
import re
from zoneinfo import ZoneInfo

import numpy as np
import pytest


def by_ticker(file):
    return dict(file.bars.select("ticker", "close").rows())


@pytest.mark.parametrize(
    "names",
    ["AAPL,NAV", "AAPL,LUK,MSFT", "AAPL,LOW,NAV", "AAPL,NET,MSFT", "A,B,CAT,SYM", "AAPL,SYM"],
)
def test_a_ticker_that_spells_a_field_is_still_a_ticker(read, names):
    closes = {name: 10.5 * 3**k for k, name in enumerate(names.split(","))}
    text = f"Date,{names}\n2021-03-15,{','.join(map(str, closes.values()))}\n"
    assert by_ticker(read(text)) == closes


@pytest.mark.parametrize("names", ["NAV,AUM", "PRC,VOL", "LTP,CHG", "NAV,UNITS", "NAV,units"])
def test_a_short_name_among_other_figures_is_the_close(read, names):
    assert by_ticker(read(f"DATE,{names}\n2021-03-15,10.5,900\n")) == {"ACME": 10.5}


@pytest.mark.parametrize(
    ("header", "ticker"),
    [("Sp500", "SP500"), ("reliance.ns", "RELIANCE.NS"), ("^Gspc", "^GSPC"), ("Lukning", "ACME")],
)
def test_a_series_keeps_its_ticker_in_any_letter_case(read, header, ticker):
    assert by_ticker(read(f"Date,{header}\n2021-03-15,10.5\n")) == {ticker: 10.5}


@pytest.mark.parametrize(
    ("zone", "hour", "week"),
    [
        ("Asia/Tokyo", 0, "1111100"),
        ("Australia/Sydney", 0, "1111100"),
        ("Asia/Kolkata", 0, "1111100"),
        ("Europe/London", 0, "1111100"),
        ("America/New_York", 16, "1111100"),
        ("Asia/Riyadh", 10, "1111001"),
        ("UTC", 23, "1111111"),
    ],
)
def test_stamps_converted_to_utc_keep_their_sessions(read, zone, hour, week):
    days = np.busday_offset("2021-03-15", np.arange(25), weekmask=week).tolist()
    stamps = [dt.datetime.combine(day, dt.time(hour), ZoneInfo(zone)) for day in days]
    text = "Date,Close\n" + "".join(f"{stamp.astimezone(dt.UTC)},10.5\n" for stamp in stamps)
    assert read(text).bars["date"].to_list() == days


def test_a_portuguese_export_groups_thousands_with_dots(read):
    file = read('"Data","Último"\n"16.03.2021","114.018"\n"15.03.2021","114.984"\n')
    assert file.bars["close"].to_list() == [114018, 114984]


def test_a_letter_after_a_quote_is_no_billion(refusal):
    assert "'101,7 B' on line 3" in refusal("Datum;Kurs\n15.03.2021;101,5\n16.03.2021;101,7 B\n")


@pytest.mark.parametrize(("adjusted", "high"), [(50.5, None), (100.5, 101)])
def test_an_adjusted_close_is_not_set_in_a_quoted_range(read, adjusted, high):
    file = read(f"Date,Open,High,Low,Adj Close\n2021-03-15,100,101,99,{adjusted}\n")
    assert file.bars.select("high", "close").rows() == [(high, adjusted)]


@pytest.mark.parametrize("month", ["2021-03", "Mar 21", "03/2021"])
def test_months_without_days_are_refused_as_monthly(refusal, month):
    assert "takes daily bars" in refusal(f"Date,Close\n{month},10.5\n")


@pytest.mark.parametrize(
    "header",
    [
        "Date,HIGH_1,LOW_1,TRDPRC_1,ACVOL_UNS,BID",
        "TradDt,MaxPric,MinPric,LastPric,FinInstrmQty,TradAvrgPric",
        "DATE,HIGH,LOW,CLOSEP*,VOLUME,LTP*",
    ],
)
def test_field_codes_of_terminals_and_exchanges(read, header):
    file = read(f"{header}\n2021-03-15,12,9,11,1500,10\n")
    assert file.bars.select("high", "low", "close", "volume").rows() == [(12, 9, 11, 1500)]


@pytest.mark.parametrize("codes", [("7203.0", "6758.0"), ("600519.1", "000001.2")])
def test_numeric_codes_that_share_a_date_are_tickers(read, codes):
    text = "Date,Sym,Lukning\n2021-03-15,{},9\n2021-03-15,{},8\n".format(*codes)
    assert by_ticker(read(text)) == dict(zip(codes, [9, 8], strict=True))


def test_prices_under_sym_never_become_tickers(read, refusal):
    text = "Date,AAPL,SYM{}\n2021-03-15,120,10{}\n2021-03-16,121,11{}\n"
    assert by_ticker(read(text.format("", "", ""))) == {"AAPL": 121, "SYM": 11}
    three = text.format(",NAV", ",30", ",31")
    assert "seems to hold prices" in refusal(three)
    joined = three.replace("AAPL,SYM,NAV", "AAPL.Close,SYM.Close,NAV.Close")
    assert by_ticker(read(joined)) == {"AAPL": 121, "SYM": 11, "NAV": 31}


@pytest.mark.parametrize("mark", "'\u2019")
def test_closes_in_thirty_seconds_are_not_read_as_thousands(read, refusal, mark):
    text = "Date,Close\n2021-03-15,132'165\n2021-03-16,132'{}\n".replace("'", mark)
    assert "thirty-seconds" in refusal(text.format("310") + "2021-03-17,132\n")
    assert read(text.format("310"), decimal=".").bars["close"].to_list() == [132165, 132310]
    assert read(text.format("320")).bars["close"].to_list() == [132165, 132320]


@pytest.mark.parametrize(
    ("close", "date"), [("收盤價", "{}/01/0{}"), ("成交價", "{}-01-0{}"), ("收盤價", "{}010{}")]
)
def test_a_short_year_under_taiwanese_headers_is_not_guessed(read, refusal, close, date):
    def file(year):
        return f"日期,{close}\n{date.format(year, 5)},46.5\n{date.format(year, 6)},46.7\n"

    hint = re.search(r"count from 1912.*--date-format '(.*)'", refusal(file(98)))[1]
    assert read(file(98), date_format=hint).bars["date"][0] == dt.date(1998, 1, 5)
    assert read(file(2009)).bars["date"][0] == dt.date(2009, 1, 5)
