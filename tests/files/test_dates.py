"""Spellings of dates, the order of day and month, and bars that are not daily."""

# ruff: noqa: RUF001

import re
from datetime import UTC, date, datetime, timedelta

import pytest


def dated(*cells):
    return "Date;Close\n" + "".join(f"{cell};{10 + n}\n" for n, cell in enumerate(cells))


def days(file):
    return [str(day) for day in file.bars["date"]]


@pytest.mark.parametrize(
    "cell",
    [
        "2020-03-16", "2020/3/16", "2020.03.16", "20200316", "16032020", "20200316 000000",
        "20200316160000", "16/03/2020", "3/16/2020", "16.03.2020", "16-Mar-20", "16MAR2020",
        "March 16th, 2020", "Mon, Mar 16, 2020", "Mon Mar 16 00:00:00 UTC 2020", "16. März 2020",
        "Mo, 16.03.2020", "16 mars 2020", "16 de marzo de 2020", "16/mar/2020", "16 mrt 2020",
        "16 marca 2020", "16 Mart 2020", "16 марта 2020 г.", "2020年3月16日", "2020년 03월 16일",
        "2020. 3. 16.", "2020/03/16(月)", "109/03/16", "16/03/2563", "3/16/2020 4:00:00 PM",
        "2020-03-16 00:00:00+11:00", "2020-03-16T23:30:00-05:00", "2020-03-16T00:00:00.000Z",
        "16.03.2020 00:00:00.000 GMT+0100", "43906", "43906.75", "1584365400", "1584365400000",
        "1584365400000000000",
    ],
)  # fmt: skip
def test_spellings_of_one_day(read, cell):
    assert days(read(dated(cell))) == ["2020-03-16"]


def test_one_date_settles_the_order_for_the_file(read):
    assert days(read(dated("12/03/2021", "15/03/2021"))) == ["2021-03-12", "2021-03-15"]
    assert days(read(dated("12/03/2021", "11/30/2021"))) == ["2021-12-03", "2021-11-30"]


@pytest.mark.parametrize("spelling", ["0{}/04/2021", "0{}-04-21", "0{}042021"])
def test_an_open_order_is_refused_with_formats_that_settle_it(read, refusal, spelling):
    text = dated(spelling.format(3), spelling.format(4))
    message = refusal(text)
    assert "ambiguous" in message and "line 2" in message
    day_first, month_first = re.findall(r"--date-format '(.*?)'", message)
    assert days(read(text, date_format=day_first)) == ["2021-04-03", "2021-04-04"]
    assert days(read(text, date_format=month_first)) == ["2021-03-04", "2021-04-04"]


def test_dotted_dates_are_day_first_and_say_so(read):
    file = read(dated("03.05.2021", "04.05.2021"))
    assert days(file) == ["2021-05-03", "2021-05-04"]
    assert file.notes == ("Dates are read day first: '03.05.2021' is 2021-05-03.",)


def test_two_digit_years(read, refusal):
    assert days(read(dated("31-Dec-68", "2-Jan-69"))) == ["1968-12-31", "1969-01-02"]
    assert days(read(dated("15/03/21", "16/03/21"))) == ["2021-03-15", "2021-03-16"]
    year_first = [f"21/03/{day:02}" for day in range(1, 20)]
    assert days(read(dated(*year_first)))[-1] == "2021-03-19"
    assert "--date-format" in refusal(dated(*year_first[:3]))


def test_unix_time_of_an_eastern_session_lands_on_its_weekday(read):
    # Sydney opens at 10:00, which in March is 23:00 UTC on the day before.
    stamps = [int(datetime(2020, 3, day, 23, tzinfo=UTC).timestamp()) for day in range(15, 20)]
    assert days(read(dated(*stamps))) == [f"2020-03-{day}" for day in range(16, 21)]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["13/03/2021", "14/03/2021", "03/15/2021"], "'03/15/2021' on line 4"),
        (["2021-02-26", "2021-02-30", "2021-03-01"], "'2021-02-30' on line 3 is not a date"),
        (["2021-02-26", "", "2021-03-01"], "line 3 is not a date"),
        (["2021-11-03", "2021-12-03", "15/03/2021"], "swapped days and months"),
        (["1.61E+09", "1.61E+09"], "not a date"),
        (["Jan 2021", "Feb 2021"], "'Jan 2021' on line 2 is not a date"),
    ],
)
def test_dates_that_cannot_be_trusted(refusal, cells, cause):
    assert cause in refusal(dated(*cells))


def test_a_format_reads_any_spelling_and_must_fit(read, refusal):
    assert days(read(dated("2021_074"), date_format="%Y_%j")) == ["2021-03-15"]
    assert "in the format '%d/%m/%Y'" in refusal(dated("03/15/2021"), date_format="%d/%m/%Y")


@pytest.mark.parametrize(
    ("step", "count", "cause"),
    [
        (timedelta(hours=1), 3, "hourly"),
        (timedelta(hours=12), 8, "intraday"),
        (timedelta(days=7), 3, "weekly"),
        (timedelta(days=30), 3, "monthly"),
        (timedelta(days=20), 12, "20 days apart"),
    ],
)
def test_bars_that_are_not_daily(refusal, step, count, cause):
    message = refusal(dated(*(datetime(2021, 3, 1) + step * n for n in range(count))))
    assert cause in message and "Stockcast takes daily bars" in message


def test_one_weekly_ticker_among_daily_ones(refusal):
    rows = [("D", n) for n in range(60)] + [("W", 7 * n) for n in range(9)]
    text = "".join(f"{name},{date(2021, 3, 1) + timedelta(n)},5\n" for name, n in rows)
    assert "bars of W are weekly" in refusal("Symbol,Date,Close\n" + text)


def test_holidays_and_a_repeated_day_are_still_daily(read):
    cells = ["2021-09-29", "2021-09-30", "2021-10-08", "2021-10-08 15:00", "2021-10-11"]
    assert read(dated(*cells)).bars.height == 5


def test_instruments_are_never_merged(read, refusal):
    text = "Date,What,Close\n" + "".join(f"2021-03-1{d},A,1\n2021-03-1{d},B,9\n" for d in (5, 6))
    assert "--column ticker=NAME" in refusal(text)
    assert read(text, columns={"ticker": "What"}).bars["ticker"].to_list() == ["A", "B"] * 2
