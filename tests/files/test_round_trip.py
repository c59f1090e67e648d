"""Bars written in random conventions come back the same, and damaged files never crash."""

import csv
import io
import random
from datetime import UTC, date, datetime, time, timedelta

import pytest

from stockcast_dagster.errors import InputError

FIELDS = ["date", "open", "high", "low", "close", "volume"]
HEADERS = [
    ["Symbol", "Date", "Open", "High", "Low", "Close", "Volume"],
    ["Kürzel", "Datum", "Erster", "Hoch", "Tief", "Schlusskurs", "Stück"],
    ["Ativo", "Data", "Abertura", "Máxima", "Mínima", "Último", "Vol."],
    ["銘柄コード", "日付", "始値", "高値", "安値", "終値", "出来高"],
]
FRENCH = "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc."
DATES = [
    *(
        lambda day, spelling=spelling: day.strftime(spelling)
        for spelling in [
            "%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%d-%b-%y",
            "%B %d, %Y", "%Y-%m-%d 00:00:00+09:00", "%Y年%m月%d日",
        ]
    ),
    lambda day: f"{day.day} {FRENCH.split()[day.month - 1]} {day.year}",
    lambda day: (day - date(1899, 12, 30)).days,
    lambda day: int(datetime.combine(day, time(14, 30), UTC).timestamp()),
]  # fmt: skip


def random_file(rng):
    """A file's text, and the bars in it."""
    start = date(1990, 1, 1) + timedelta(rng.randrange(12_000))
    days = [day for n in range(rng.randint(30, 60)) if (day := start + timedelta(n)).weekday() < 5]
    days = days[:: rng.choice([1, -1])]
    shape = rng.choice(["one", "long", "wide"])
    tickers = ["ACME"] if shape == "one" else rng.sample(["NA", "0005.HK", "BRK/B", "^X"], 2)
    scale, places = 10 ** rng.randint(0, 5), rng.choice([1, 2, 4])
    bars = {}
    for ticker in tickers:
        for day in days:
            low, opening, close, high = sorted(
                round(scale * rng.uniform(1, 1.2), places) for _ in range(4)
            )
            bars[ticker, day] = (opening, high, low, close, rng.randrange(10**7))

    point, group = rng.choice(
        [(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", " ")]
    )
    money, spell = rng.choice(["{}", "{}", "${}", "{} €", "CHF {}"]), rng.choice(DATES)
    marks = str.maketrans({",": group, ".": point})

    def cells(bar):
        prices = [money.format(f"{price:,.{places}f}".translate(marks)) for price in bar[:4]]
        return [*prices, f"{bar[4]:,}".translate(marks)]

    case = rng.choice([str, str.upper, str.lower])
    label, *names = map(case, rng.choice(HEADERS))
    if shape == "wide":
        rows = [[names[0], *names[1:] * 2], [label, *(t for t in tickers for _ in range(5))]]
        rows += [[spell(d), *(c for t in tickers for c in cells(bars[t, d]))] for d in days]
    else:
        rows = [[label, *names], *([t, spell(d), *cells(bar)] for (t, d), bar in bars.items())]
        order = rng.sample(range(shape == "one", 7), 6 + (shape == "long"))
        rows = [[row[at] for at in order] for row in rows]
    rows.insert(rng.randint(2, len(rows)), [])
    rows = [["Price history, as of today"], []] * rng.randint(0, 1) + rows
    rows += [["Source: a broker"]] * rng.randint(0, 1)
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
        lineterminator=rng.choice(["\n", "\r\n"]),
    ).writerows(rows)
    return rng.choice(["", "\ufeff"]) + text.getvalue(), [(*k, *bar) for k, bar in bars.items()]


def damaged(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(rng.choice([80, len(data) + 1]))
        junk = rng.choice([b"", b'"', b",", b";", b"\n", b"\t", b" ", b"9" * 30, rng.randbytes(1)])
        data[at : at + rng.choice([0, 1, 5, 200])] = junk
    return bytes(data)


@pytest.mark.parametrize("seed", range(10))
def test_random_conventions_read_back(read, seed):
    rng = random.Random(seed)
    for _ in range(25):
        text, bars = random_file(rng)
        assert read(text).bars.select("ticker", *FIELDS).rows() == bars, text


def test_a_damaged_file_gives_bars_or_one_line(read):
    rng = random.Random(0)
    for _ in range(200):
        try:
            bars = read(damaged(rng, random_file(rng)[0].encode())).bars
        except InputError as error:
            assert "\n" not in str(error)
        else:
            assert bars.height == bars.drop_nulls(["ticker", "date", "close"]).height > 0
