"""The commands that bring prices in and take them out."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stockcast_dagster.cli.common import HomeOption, say, warn
from stockcast_dagster.cli.reading import (
    ColumnOption,
    DateFormatOption,
    DecimalOption,
    EncodingOption,
    parse_columns,
)
from stockcast_dagster.errors import InputError
from stockcast_dagster.home import Home

if TYPE_CHECKING:
    from stockcast_dagster.orchestration.deliveries import Loaded
    from stockcast_dagster.settings import Settings
    from stockcast_dagster.warehouse.store import Warehouse

ReplaceOption = Annotated[
    bool,
    typer.Option(
        "--replace", help="Overwrite the stored history. The old bars go to price_revisions."
    ),
]


def import_files(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="CSV, TSV, text, xlsx or Parquet.", readable=False),
    ],
    ticker: Annotated[
        str | None, typer.Option(help="Default: the file's own column or header, else its name.")
    ] = None,
    date_format: DateFormatOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
    column: ColumnOption = None,
    replace: ReplaceOption = False,
    home: HomeOption = None,
) -> None:
    """Store daily prices from files, and publish. A file goes in whole or not at all."""
    from stockcast_dagster.orchestration.pool import collect_less_often

    collect_less_often()
    from stockcast_dagster.ingest.files.reader import ReadOptions
    from stockcast_dagster.orchestration.importing import read_file
    from stockcast_dagster.orchestration.tickers import import_deliveries, refuse_if_none_is_left

    place = Home(home)
    _settings(place)
    options = ReadOptions(ticker, date_format, decimal, encoding, parse_columns(column))
    deliveries = [read_file(path, options) for path in files]
    refuse_if_none_is_left(deliveries)
    _change(place, lambda db: import_deliveries(db, _settings(place), deliveries, replace=replace))


def add(
    symbols: Annotated[
        list[str], typer.Argument(metavar="SYMBOL...", help="As the vendor writes it: 0700.HK.")
    ],
    vendor: Annotated[
        str | None, typer.Option(help="yahoo or tiingo. Default: the symbol's own, else yahoo.")
    ] = None,
    replace: ReplaceOption = False,
    home: HomeOption = None,
) -> None:
    """Follow a vendor's symbols: fetch their history now, and their new bars in every run."""
    from stockcast_dagster.ingest.vendors.registry import VENDORS, check_vendor
    from stockcast_dagster.orchestration.tickers import follow
    from stockcast_dagster.settings import normalize_ticker

    place = Home(home)
    current = {ticker: own.vendor for ticker, own in _settings(place).ticker.items()}
    vendors = {
        s: (vendor or current.get(s) or "yahoo").lower() for s in map(normalize_ticker, symbols)
    }
    for symbol, name in vendors.items():
        check_vendor(symbol, name)
    for name in set(vendors.values()):
        # A missing token is refused here, before anything changes.
        VENDORS[name](place.cache)
    _change(place, lambda warehouse: follow(warehouse, vendors, replace=replace))


def remove(
    tickers: Annotated[list[str], typer.Argument(metavar="TICKER...")], home: HomeOption = None
) -> None:
    """Drop tickers with their prices, results and settings. Their issued forecasts stay."""
    from stockcast_dagster.orchestration.tickers import remove_tickers
    from stockcast_dagster.settings import normalize_ticker

    place = Home(home)
    _settings(place)
    if not place.root.exists():
        raise InputError(f"There is no home at {place.root}. Name yours with --home.")
    names = list(dict.fromkeys(map(normalize_ticker, tickers)))
    _change(place, lambda warehouse: remove_tickers(warehouse, names))


def _settings(home: Home) -> "Settings":
    from stockcast_dagster.orchestration.loading import check_ticker_settings
    from stockcast_dagster.settings import load_settings

    settings = load_settings(home)
    check_ticker_settings(settings, home)
    return settings


def _change(home: Home, change: "Callable[[Warehouse], Loaded]") -> None:
    """Make the change, publish, and only then say that it is done."""
    from stockcast_dagster.orchestration.publishing import publish
    from stockcast_dagster.warehouse.store import open_warehouse

    with open_warehouse(home, warn) as warehouse:
        loaded = change(warehouse)
        notices = publish(warehouse, _settings(home))
    say("\n".join(loaded.messages))
    for problem in [*notices, *loaded.failures.values()]:
        warn(problem)
    if loaded.failures:
        raise typer.Exit(1)
