"""Workbooks, Parquet files and the limits on size."""

import io
import zipfile
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.files import limits
from stockcast_dagster.ingest.files.reader import read_prices

ONE, TWO = date(2021, 3, 15), date(2021, 3, 16)
TABLE = [["Date", "Close"], [ONE, 1.5], [TWO, 2.5]]
TEXT = "Date,Close\n2021-03-15,1.5\n2021-03-16,2.5\n"


def workbook(far_cell=None, **sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "dd/mm/yy", "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if name == "Hidden":
                sheet.hide()
            if far_cell:
                sheet.write(far_cell, 1)
    return data.getvalue()


def parquet(frame):
    data = io.BytesIO()
    frame.write_parquet(data)
    return data.getvalue()


def rows(file):
    return file.bars.select("ticker", "date", "close").rows()


def test_the_sheet_with_prices_is_found(read):
    data = workbook(Notes=[["Read me"]], Blank=[], Data=[["Acme"], [], *TABLE], Hidden=TABLE)
    assert rows(read(data)) == [("ACME", ONE, 1.5), ("ACME", TWO, 2.5)]


def test_a_workbooks_numbers_are_exact_beside_text_in_any_convention(read):
    cells = [1.234, "1.234,5", "2.345", 1.23456789012e-8]
    table = [["Datum", "Schluss"], *([f"{15 + n}.03.2021", c] for n, c in enumerate(cells))]
    assert read(workbook(Data=table)).bars["close"].to_list() == [
        1.234, 1234.5, 2345, 1.23456789012e-8,
    ]  # fmt: skip


def test_a_workbooks_serial_dates_and_numeric_tickers(read):
    table = [["Code", "Date", "Close"], [7203, 44270, 5], [7203, 44271.5, 6]]
    assert rows(read(workbook(Data=table))) == [("7203", ONE, 5), ("7203", TWO, 6)]


def test_a_sheet_for_each_ticker(read, refusal):
    assert read(workbook(AB=TABLE, CD=TABLE)).bars["ticker"].to_list() == ["AB", "AB", "CD", "CD"]
    assert "Name each sheet" in refusal(workbook(Sheet1=TABLE, Sheet2=TABLE))
    bad = [*TABLE, ["32/03/2021", 1]]
    assert "in sheet 'CD', '32/03/2021' on row 4" in refusal(workbook(AB=TABLE, CD=bad))


def test_parquet_keeps_its_types_and_local_dates(read):
    frame = pl.DataFrame(
        {
            "symbol": pl.Series(["ab", "ab", "ab"], dtype=pl.Categorical),
            "close": [1.234, float("nan"), 3.0],
            "open": [Decimal("1.125"), None, None],
            "tags": [[1], [], None],
            "when": [datetime(2021, 3, day) for day in (15, 17, 16)],
        }
    ).with_columns(pl.col("when").dt.replace_time_zone("Australia/Sydney"))
    file = read(parquet(frame))
    assert rows(file) == [("AB", ONE, 1.234), ("AB", TWO, 3)]
    assert (file.bars["open"][0], file.dropped) == (1.125, 1)


def test_wide_parquet_with_its_index_last(read):
    frame = pl.DataFrame({"AB": [1.5, 2.5], "CD": [None, 7], "Date": [ONE, TWO]})
    assert rows(read(parquet(frame))) == [("AB", ONE, 1.5), ("AB", TWO, 2.5), ("CD", TWO, 7)]


def test_damaged_files(refusal):
    assert "damaged" in refusal(workbook(Data=TABLE)[:-40])
    assert "damaged" in refusal(parquet(pl.DataFrame({"Date": [ONE], "Close": [1]}))[:-9])
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("prices.csv", TEXT)
    assert "Unpack it" in refusal(archive.getvalue())


def test_a_path_is_never_a_pattern(tmp_path):
    (tmp_path / "a[1].csv").write_text(TEXT)
    assert read_prices(tmp_path / "a[1].csv").bars["ticker"][0] == "A[1]"
    with pytest.raises(InputError, match="cannot be read"):
        read_prices(tmp_path / "*.csv")
    with pytest.raises(InputError, match="not a file"):
        read_prices(tmp_path)


@pytest.mark.parametrize(
    ("limit", "kind"),
    [
        ("FILE_BYTES", "text"), ("ROWS", "text"), ("COLUMNS", "text"), ("CELLS", "text"),
        ("ROWS", "parquet"), ("COLUMNS", "parquet"), ("PARQUET_BYTES", "parquet"),
        ("WORKBOOK_BYTES", "xlsx"), ("WORKBOOK_CELLS", "xlsx"),
    ],
)  # fmt: skip
def test_each_limit_is_enforced(read, refusal, monkeypatch, limit, kind):
    frame = pl.read_csv(TEXT.encode())
    content = {"text": TEXT, "parquet": parquet(frame), "xlsx": workbook(Data=TABLE)}[kind]
    assert read(content).bars.height == 2
    monkeypatch.setattr(limits, limit, replace(getattr(limits, limit), most=1))
    assert f"limit of 1 {getattr(limits, limit).what}" in refusal(content)


def test_small_files_that_would_fill_the_memory(refusal):
    assert "cells in a workbook" in refusal(workbook(far_cell="XFD1048576", Data=TABLE))
    assert "unpacked workbook" in refusal(workbook(Data=[["x" * 32_000] * 16_000]))
    assert "fewer cells" in refusal(f"Date,Close{',' * 5000}\n2021-03-15,1" + "\n" * 5000)
    assert "line is past the limit" in refusal("x" * 3_000_000)


def test_a_parquet_date_beyond_any_calendar(refusal):
    frame = pl.DataFrame({"Date": pl.Series([2**31 - 1, 18_700]).cast(pl.Date), "Close": [1, 2]})
    assert "row 1 is not a date" in refusal(parquet(frame))


def test_repeated_parquet_text_counts_at_its_full_size(refusal):
    data = io.BytesIO()
    notes = pa.DictionaryArray.from_arrays([0] * 30_000, ["x" * 100_000])
    pq.write_table(pa.table({"note": notes}), data)
    assert "unpacked Parquet" in refusal(data.getvalue())
