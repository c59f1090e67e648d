"""Spellings of numbers, and the decimal mark as decided for a whole file."""

# ruff: noqa: RUF001

import pytest

from stockcast_dagster.errors import InputError


def priced(*cells, header="Date\tClose"):
    return f"{header}\n" + "".join(f"2021-03-{10 + n}\t{cell}\n" for n, cell in enumerate(cells))


def closes(file):
    return file.bars["close"].to_list()


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1.234,5", 1234.5), ("1,234.5", 1234.5), ("20,53,847", 2053847), ("12,09M", 12090000),
        ("1 234,5", 1234.5), ("1\u202f234,5", 1234.5), ("1'234.5", 1234.5), ("1.234.567", 1234567),
        ("0,123", 0.123), ("$89.41", 89.41), ("-$37.63", -37.63), ("\u221237,63", -37.63),
        ("(37.63)", -37.63), ("37,63-", -37.63), ("R$ 12,50", 12.5), ("12,50 €", 12.5),
        ("Rs. 1,234.50", 1234.5), ("EUR 12,5", 12.5), ("12.5 SEK", 12.5), ("612.2p", 612.2),
        ("12,50 zł", 12.5), ("28.20K", 28200), ("1.5B", 1.5e9), ("3,2 Mio.", 3.2e6),
        ("1.25万", 12500), ("1.5e-05", 1.5e-5), ("1,5E+03", 1500), ("１２．５", 12.5),
        (" .5 ", 0.5),
    ],
)  # fmt: skip
def test_spellings(read, cell, value):
    assert closes(read(priced(cell))) == [value]


@pytest.mark.parametrize("cell", ["null", ".", "-", "", "NaN", "#N/A", "#DIV/0!", "inf"])
def test_a_row_without_a_close_is_no_bar(read, cell):
    file = read(priced("1.5", cell, "2.5"))
    assert (closes(file), file.dropped) == ([1.5, 2.5], 1)


@pytest.mark.parametrize("cell", ["1.2.3", "12,34.5", "12%", "about 12", "1,5", "12 5"])
def test_a_cell_that_is_no_number_is_refused(refusal, cell):
    assert f"{cell!r} on line 4" in refusal(priced("1.5", "2.5", cell))


def test_the_mark_is_decided_per_file_and_not_per_cell(read):
    assert closes(read(priced("114.984\t12,09M", header="Data\tÚltimo\tVol."))) == [114984]
    assert closes(read(priced("114.984\t1,96%", header="Data\tÚltimo\tVar%"))) == [114984]
    assert closes(read(priced("114.984\t12.09M", header="Data\tÚltimo\tVol."))) == [114.984]


def test_evidence_far_down_the_file_counts(read):
    rows = [f"T{n};2021-03-15;1.234\n" for n in range(400)] + ["X;2021-03-15;999,5\n"]
    assert closes(read("Symbol;Date;Close\n" + "".join(rows)))[0] == 1234


def test_a_files_habits_settle_three_decimals(read):
    assert closes(read("Date,Close\n2021-03-15,110.123\n")) == [110.123]
    assert closes(read('날짜,종가\n2021-03-15,"71,000"\n')) == [71000]
    assert closes(read('Date,Close,Volume\n2021-03-15,"1,234","5,000"\n')) == [1234]


@pytest.mark.parametrize(
    "text",
    [
        priced("114.984", header="Fecha\tÚltimo"),
        priced("1,234"),
        priced("998", "1.002"),
        priced("12.31", "12,345", "12.36"),
        "Date;Close\n2021-03-15;1.234\n",
        "Date,Close\n15.03.2021,1.234\n",
    ],
)
def test_an_open_mark_is_refused(refusal, text):
    message = refusal(text)
    assert "ambiguous" in message and "--decimal" in message


def test_the_option_settles_the_mark(read):
    assert closes(read(priced("1,234"), decimal=",")) == [1.234]
    assert closes(read(priced("1,234"), decimal=".")) == [1234]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"decimal": ";"}, "--decimal takes"),
        ({"date_format": "%d/%m"}, "a year, a month and a day"),
        ({"date_format": "%Q"}, "a year, a month and a day"),
        ({"columns": {"clsoe": "X"}}, "Did you mean close"),
    ],
)
def test_bad_options(read, option, cause):
    with pytest.raises(InputError, match=cause):
        read(priced("1"), **option)
