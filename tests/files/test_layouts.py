"""Headers and layouts. Every file here holds the same two bars, as another source writes them."""

# ruff: noqa: RUF001

import re
from datetime import date

import polars as pl
import pytest

DAYS = [date(2021, 3, 15), date(2021, 3, 16)]
BARS = [(DAYS[0], 10.0, 12.5, 9.5, 11.25, 1500.0), (DAYS[1], 11.5, 13.0, 11.0, 12.75, 2000.0)]
HEADER = "Date,Open,High,Low,Close,Volume\n"
ONE, TWO = "2021-03-15,10,12.5,9.5,11.25,1500\n", "2021-03-16,11.5,13,11,12.75,2000\n"
ROWS = ONE + TWO
PLAIN = HEADER + ROWS


def bars(file):
    return file.bars.sort("date").select("date", "open", "high", "low", "close", "volume").rows()


def closes(file):
    return file.bars.select("ticker", "close").rows()


def each_line(text, before="", after=""):
    return "".join(f"{before}{line}{after}\n" for line in text.splitlines())


SAME_BARS = {
    "plain": PLAIN,
    "byte-order mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "carriage returns": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.strip(),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": each_line(PLAIN.replace(",", " | "), "| ", " |"),
    "spaces": PLAIN.replace(",", " "),
    "aligned": "  Date     Open  High  Low  Close Price  Volume \n" + ROWS.replace(",", "  "),
    "spaces and decimal commas": PLAIN.replace(",", " ").replace(".", ","),
    "declared separator": "sep=;\n" + PLAIN.replace(",", ";").replace(".", ","),
    "padded quotes": each_line(PLAIN.replace(",", '", "'), '"', '"'),
    "trailing separators": each_line(PLAIN, after=",,"),
    "each line as one cell": each_line(PLAIN.replace("1500", '""1,500""'), '"', '"'),
    "trailing separators below the header": HEADER + each_line(ROWS, after=","),
    "an empty first column": each_line(PLAIN, ","),
    "titles": 'Acme; 5" disks\nPrice,12.75\nFrom,2021-03-15,To,2021-03-16\n\n' + PLAIN,
    "blank rows and remarks": HEADER + "\n" + ONE + ",,,,,\n  \n# halted\n" + TWO + "Source: x\n",
    "units": HEADER + ",USD,USD,USD,USD,shares\n" + ROWS,
    "totals": PLAIN + "Average,10.75,12.75,10.25,12,1750\n",
    "a live quote": HEADER + "11:34,12,13,12,12.5,40\n" + TWO + ONE,
    "joined files": HEADER + ONE + "\ufeff" + HEADER + TWO,
    "wrapped header": 'Date,Open,High,Low,"Close\nPrice",Volume\n' + ROWS,
    "numbered rows": "ID," + HEADER + "1," + ONE + "2," + TWO,
    "R's row names": "Open,High,Low,Close,Volume\n" + ROWS,
    "unnamed dates": ",Open,High,Low,Close,Volume\n" + ROWS,
    "no header": ROWS,
    "no header, with times": re.sub(r"-03-(\d+)", r".03.\1,00:00", ROWS),
    "a number for a name": "name," + HEADER + each_line(ROWS, "2781,"),
    "rivals of the close": "Date,Open,High,Low,Prev. Close,LTP,Close,Volume,Value,Close %\n"
    "2021-03-15,10,12.5,9.5,7,8,11.25,1500,9,1\n2021-03-16,11.5,13,11,7,8,12.75,2000,9,1\n",
    "price first": '"Date","Price","Open","High","Low","Vol.","Change %"\n'
    '"Mar 16, 2021","12.75","11.50","13.00","11.00","2.00K","13.33%"\n'
    '"Mar 15, 2021","11.25","10.00","12.50","9.50","1.50K","0.10%"\n',
}  # fmt: skip


@pytest.mark.parametrize("name", SAME_BARS)
def test_a_file_saved_another_way_gives_the_same_bars(read, name):
    file = read(SAME_BARS[name])
    assert bars(file) == BARS
    assert set(file.bars["ticker"]) == {"ACME"}
    assert file.dropped == 0


@pytest.mark.parametrize(
    "header",
    [
        "<DATE>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>",
        "timestamp,1. open,2. high,3. low,4. close,5. volume",
        "Date ,Open Price,High Price,Low Price,Close/Last,No.of Shares",
        "Dates,PX_OPEN,PX_HIGH,PX_LOW,PX_LAST,PX_VOLUME",
        "t,o,h,l,c,v",
        "Datum / Date,Eröffnung,Hoch,Tief,Schlusskurs in EUR,Stück",
        "Date,Ouv.,Plus Haut,Plus Bas,Dernier,Vol.",
        "FECHA,APERTURA,MAXIMO,MINIMO,ÚLTIMO,VOLUMEN",
        "Data,Abertura,Máxima,Mínima,Fechamento (R$),Volume",
        "Data,Apertura,Massimo,Minimo,Chiusura,Volumi",
        "Datum,Open,Hoog,Laag,Slot,Aantal",
        "Datum,Öppen,Högst,Lägst,Senaste,Volym",
        "Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen",
        "TARİH,AÇILIŞ,Yüksek,Düşük,Son,Hac.",
        "Дата,Откр.,Макс.,Мин.,Цена,Объём",
        "日期,开盘,最高,最低,收盘价（元）,成交量",
        "日付,始値,高値,安値,終値,出来高",
        "날짜,시가,고가,저가,종가,거래량",
    ],
)
def test_headers_of_other_sources_and_languages(read, header):
    assert bars(read(f"{header}\n{ROWS}")) == BARS


def test_every_field_is_read_as_delivered(read):
    file = read(
        "symbol,date,close,adjClose,divCash,splitFactor\n"
        "a,2021-03-17,-37.63,1.5,0.0,1.0\na,2021-03-15,0,,0.25,2\na,2021-03-15,5.98,,,0\n"
        "a,2021-03-16,5.98,,,3:2\na,2021-03-18,5.98,,,1-for-10\n"
    )
    assert file.bars.schema == {"ticker": pl.String, "date": pl.Date} | dict.fromkeys(
        ["open", "high", "low", "close", "adj_close", "volume", "split_factor", "dividend"],
        pl.Float64,
    )
    assert file.bars.select(
        pl.col("date").dt.day(), "close", "split_factor", "dividend"
    ).rows() == [
        (17, -37.63, None, 0.0),
        (15, 0.0, 2.0, 0.25),
        (15, 5.98, None, None),
        (16, 5.98, 1.5, None),
        (18, 5.98, 0.1, None),
    ]
    assert file.bars["adj_close"].to_list() == [1.5, None, None, None, None]


def test_an_adjusted_close_stands_in_for_a_missing_close(read):
    file = read("Date,Adj Close\n2021-03-15,5\n")
    assert file.bars.select("close", "adj_close").rows() == [(5, 5)]
    assert "Adj Close" in file.notes[0]


@pytest.mark.parametrize(
    "header",
    [
        "Price,Close,Close,Volume,Volume\nTicker,AB,^CD,AB,^CD\nDate,,,,",
        "Date,Close,Close,Volume,Volume\n,AB,^CD,AB,^CD",
        "Attributes,Close,,Volume,\nSymbols,AB,^CD,AB,^CD",
        "Ticker,AB,^CD,AB,^CD\nPrice,Close,Close,Volume,Volume\nDate,,,,",
        "Date,Close_AB,Close_^CD,Volume_AB,Volume_^CD",
        "Index,AB.Close,^CD.Close,AB.Volume,^CD.Volume",
        """Date,"('Close', 'AB')","('Close', '^CD')","('Volume', 'AB')","('Volume', '^CD')\"""",
    ],
)
@pytest.mark.parametrize("ending", ["", ","])
def test_wide_tables_with_several_fields(read, header, ending):
    file = read(each_line(f"{header}\n2021-03-15,1,,10,\n2021-03-16,2,4,20,40", after=ending))
    assert file.bars.select("ticker", "date", "close", "volume").rows() == [
        ("AB", DAYS[0], 1, 10),
        ("AB", DAYS[1], 2, 20),
        ("^CD", DAYS[1], 4, 40),
    ]
    assert file.dropped == 1


def test_merged_ticker_cells_above_the_fields(read):
    file = read(",AB,,CD,\nDate,Open,Close,Open,Close\n2021-03-15,1,2,3,4\n")
    assert closes(file) == [("AB", 2), ("CD", 4)]


def test_a_header_can_name_the_one_ticker(read):
    assert closes(read("DATE,IDX500\n2021-03-15,7\n2021-03-16,.\n")) == [("IDX500", 7)]
    assert closes(read("Date,Open,Close\n,7203.T,7203.T\n2021-03-15,6,7\n")) == [("7203.T", 7)]
    assert closes(read("Date,Gold in London\n2021-03-15,7\n")) == [("ACME", 7)]


@pytest.mark.parametrize("count", [0, 40])
def test_tickers_that_look_like_field_names_stay_tickers(read, count):
    names = ["C", "LOW", "SON", "V", "NA", *(f"X{n}" for n in range(count))] + ["NAV"] * bool(count)
    values = [3**n % 1000 for n in range(len(names))]
    file = read(f"Date,{','.join(names)}\n2021-03-15,{','.join(map(str, values))}\n")
    assert closes(file) == list(zip(names, values, strict=True))


def test_tickers_stay_text(read):
    names = ["NA", "TRUE", "000001", "0005.HK", "BRK/B", "O'X", "NULL", "1E5"]
    file = read("Ticker,Date,Close\n" + "".join(f" {n.lower()},2021-03-15,1\n" for n in names))
    assert file.bars["ticker"].to_list() == names


def test_the_ticker_option_renames_one_ticker_and_picks_among_several(read, refusal):
    long = "ID,Date,Close\nAB,2021-03-15,1\nCD,2021-03-15,2\n"
    assert closes(read(long)) == [("AB", 1), ("CD", 2)]
    assert closes(read(long, ticker="cd")) == [("CD", 2)]
    assert "Choose from: AB, CD" in refusal(long, ticker="XY")
    assert closes(read("Symbol,Date,Close\nAB,2021-03-15,1\n", ticker="xy")) == [("XY", 1)]


def test_columns_can_be_named_or_numbered(read, refusal):
    odd = "Wann,Anfang,Ende,Papier\n2021-03-15,1,2,AB\n"
    assert "--column close=NAME" in refusal(odd)
    assert closes(read(odd, columns={"close": "ende", "ticker": "Papier"})) == [("AB", 2)]
    assert closes(read(odd, columns={"close": "2"})) == [("ACME", 1)]
    assert closes(read("2021-03-15,1,2,3\n", columns={"close": "3"})) == [("ACME", 2)]
    assert closes(read(HEADER + ONE, columns={"close": "Open"})) == [("ACME", 10)]
    assert "'Anfang', 'Ende'" in refusal(odd, columns={"close": "Schluss"})
    assert "no column 'Menge'" in refusal(PLAIN, columns={"volume": "Menge"})


def test_a_row_may_leave_out_its_empty_last_cells(read):
    file = read(HEADER + "2021-03-15,10,12.5,9.5,11.25\n2021-03-16,0.24 Dividend\n" + TWO)
    assert bars(file) == [(*BARS[0][:5], None), BARS[1]]
    assert file.dropped == 1


def test_other_encodings_are_named_and_not_guessed(read, refusal):
    text = f"Date,Ouverture,Haut,Bas,Clôture,Volume\n{ROWS}"
    for encoding in ("cp1252", "utf-16", "utf-16-le"):
        assert "--encoding" in refusal(text.encode(encoding))
        assert bars(read(text.encode(encoding), encoding=encoding)) == BARS
    assert "not a text encoding" in refusal(text, encoding="zip")


SWAPPED = "".join(f"2021-03-{15 + n},{11 + n},{11 + n},{10 + n},{10 + n},9\n" for n in range(5))
REFUSED = [
    ("", "empty"),
    (HEADER, "header but no rows"),
    (HEADER + "2021-03-15,,,,null,\n", "no dated row has a close"),
    ("version https://git-lfs.github.com/spec/v1\nsize 12\n", "Git LFS pointer"),
    ("<!DOCTYPE html><p>Too many requests", "web page"),
    ('{"Note": "limit reached"}', "JSON"),
    (b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as xlsx"),
    ("name,age\nAb,3\n", "no column of dates"),
    ("Date,Volume\n2021-03-15,5\n", "--column close="),
    ("Date,AB,CD\n,1.5,2.5\n2021-03-15,1,2\n", "line 2 is not a date"),
    (",AB,CD\n,1.5,2.5\n2021-03-15,1,2\n", "line 2 is not a date"),
    ("Date,Close\n,10.5\n2021-03-15,11\n", "line 2 is not a date"),
    ("Date,Side,Quantity,Price\n2021-03-15,BUY,5,11.2\n", "list of trades"),
    ("Date,Change %\n2021-03-15,5\n", "--column close="),
    ("Date,Open,High,Low,Value\n2021-03-15,2,3,1,5000\n", "--column close="),
    ("DATE,AAA,BBB,CCC,DDD,EEE\n2021-03-15,100,102,99,101,900\n", "--column close="),
    ("Date,Close,Close\n2021-03-15,1,2\n", "--column close=2"),
    ("AB,,CD,\nDate,Close,Date,Close\n2021-03-15,1,2021-03-16,2\n", "side by side"),
    ("2021-03-15,1,2,3\n", "no header"),
    ("2021-03-15,11,10,12,9,100\n", "not open, high, low and close"),
    (SWAPPED, "not open, high, low and close"),
    ("2021-03-32,5\n2021-03-15,6\n2021-03-16,7\n", "'2021-03-32' on line 1"),
    (ONE + HEADER + TWO, "above its header"),
    (HEADER + ONE + "Date,Close,Low,High,Open,Volume\n" + TWO, "second table"),
    (HEADER + ONE + "2021-03-16,11.5,13,11,12.75,2,000\n", "line 3 has more cells"),
    ("Date,Close,\n2021-03-15,999.5,\n2021-03-16,1,002.5,\n", "line 3 has more cells"),
    (HEADER + "2021-03-15,12.5,9.5,11.25,1500\n" + TWO, "line 2 has fewer cells"),
    (HEADER + ONE + "2021-03-16,11.5,13,11,12.7", "line 3 has fewer cells"),
    (HEADER + ONE.replace(",", ";") + TWO, "on line 2 is not a date"),
    (HEADER + ONE.replace(",10", ',"10') + TWO, "line 2 has a stray quotation mark"),
    ("Symbol,Date,Close\nAB,2021-03-15,1\n,2021-03-16,2\n", "line 3 cannot be a ticker"),
    ("Symbol,Date,Close\nA|B,2021-03-15,1\n", "'A|B' on line 2"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSED)
def test_a_refusal_names_the_cause(refusal, content, cause):
    assert cause in refusal(content)


def test_a_wide_table_with_its_dates_last(read):
    file = read("Close,Close,Price\nAB,CD,Ticker\n,,Date\n1,2,2021-03-15\n")
    assert closes(file) == [("AB", 1), ("CD", 2)]
