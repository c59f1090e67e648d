"""`stockcast sql`: read-only queries over the published results."""

import csv
import json
import math
import os
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from enum import StrEnum
from itertools import chain
from typing import Annotated, Any

import typer

from stockcast_dagster.cli.common import HomeOption, print_table, say
from stockcast_dagster.errors import InputError
from stockcast_dagster.home import Home

Batches = Iterator[Sequence[Sequence[Any]]]

# A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA_STARTS = ("=", "+", "-", "@")


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def sql(
    query: Annotated[
        str | None,
        typer.Argument(metavar="QUERY", help="One DuckDB select. Without it, list the tables."),
    ] = None,
    output: Annotated[Format, typer.Option("--format", help="How to print the rows.")] = (
        Format.table
    ),
    home: HomeOption = None,
) -> None:
    """Query the results with read-only SQL.

    \b
    Examples:
      stockcast sql
      stockcast sql "select * from model_summary where period = 'whole'"
      stockcast sql "from leaderboard" --format csv > leaderboard.csv
    """
    from stockcast_dagster.warehouse.querying import RELATIONS, run_query

    write = {Format.table: _write_table, Format.csv: _write_csv, Format.json: _write_json}[output]
    # DuckDB keeps Python's handler waiting until a query ends. There is nothing here to save.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        with run_query(Home(home), RELATIONS if query is None else query) as result:
            columns, batches = result
            # Most errors come with the first rows. Fetch those before printing anything.
            write(columns, chain([next(batches, [])], batches))
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Keep Python's own last flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        signal.signal(signal.SIGINT, handler)


def _write_table(columns: list[str], batches: Batches) -> None:
    """Each batch is a table of its own, since its widths are not known before it."""
    for rows in batches:
        if columns == ["explain_key", "explain_value"]:
            say("\n".join(plan for _, plan in rows))
        else:
            print_table(columns, rows)


def _write_csv(columns: list[str], batches: Batches) -> None:
    rows: Iterable[Sequence[Any]] = chain([columns], chain.from_iterable(batches))
    csv.writer(sys.stdout).writerows(map(_inert, row) for row in rows)


def _inert(value: Any) -> Any:
    if value is None or isinstance(value, int | float | Decimal):
        return value
    text = str(value)
    runs = text.lstrip().startswith(FORMULA_STARTS) or text.startswith(("\t", "\r"))
    return f"'{text}" if runs else text


def _write_json(columns: list[str], batches: Batches) -> None:
    if repeated := [name for name in columns if columns.count(name) > 1]:
        raise InputError(f"JSON cannot hold two columns named {repeated[0]}. Rename one with AS.")
    sys.stdout.write("[")
    for number, row in enumerate(chain.from_iterable(batches)):
        record = json.dumps(dict(zip(columns, map(_plain, row), strict=True)))
        sys.stdout.write(f"{',' if number else ''}\n{record}")
    sys.stdout.write("\n]\n")


def _plain(value: Any) -> Any:
    """A value that strict JSON can hold."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return str(value)
