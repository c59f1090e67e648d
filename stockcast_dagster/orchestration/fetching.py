"""Fetches the followed symbols' recent bars, and remembers how their vendors answered."""

import datetime as dt
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import polars as pl

from stockcast_dagster.ingest.calendars import calendar_for, named_calendar, utc_now
from stockcast_dagster.ingest.vendors.contract import UnknownSymbol, VendorError
from stockcast_dagster.ingest.vendors.registry import Request, fetch_all
from stockcast_dagster.orchestration.deliveries import Delivery
from stockcast_dagster.settings import Settings
from stockcast_dagster.warehouse import prices
from stockcast_dagster.warehouse.store import Warehouse

# Asked for again before the last stored bar, to find corrections and restatements.
OVERLAP = dt.timedelta(days=21)
# Closing auctions and delayed quotes still change a bar for this long after the close.
SETTLING = dt.timedelta(minutes=30)


@dataclass
class Answer:
    """What a vendor said of a symbol. `closed` is the last session whose bar could be final."""

    vendor: str
    delivery: Delivery
    closed: dt.date
    unknown: bool = False


def fetch_symbols(
    warehouse: Warehouse, settings: Settings, symbols: Collection[str], *, whole: bool = False
) -> dict[str, Answer]:
    """Ask for each symbol's recent bars, or all if `whole` or its vendor never gave any."""
    versions, cache = prices.read_versions(warehouse), warehouse.home.cache
    answered = warehouse.rows(
        "SELECT ticker, vendor FROM internal.fetches WHERE answered_for NOTNULL"
    )
    settled = utc_now() - SETTLING
    requests: dict[str, list[Request]] = {}
    for symbol in sorted(symbols):
        vendor = str(settings.ticker[symbol].vendor)
        last = versions[symbol].last_date if symbol in versions else None
        start = last - OVERLAP if last and not whole and (symbol, vendor) in answered else None
        requests.setdefault(vendor, []).append(Request(symbol, start))

    answers = {}
    for vendor, asked in requests.items():
        for (symbol, start), reply in zip(asked, fetch_all(vendor, asked, cache), strict=True):
            if start:
                calendar = named_calendar(versions[symbol].calendar, cache)
            else:
                dates = None if isinstance(reply, VendorError) else reply["date"].sort().to_numpy()
                calendar = calendar_for(symbol, settings.ticker[symbol], dates=dates, folder=cache)
            remedy = f"`stockcast add {symbol} --vendor {vendor} --replace` takes it instead."
            delivery = Delivery(vendor, vendor, remedy=remedy)
            answers[symbol] = answer = Answer(vendor, delivery, calendar.last_closed(settled))
            if isinstance(reply, pl.DataFrame):
                delivery.bars = reply.filter(pl.col("date") <= answer.closed)
                delivery.dropped["session not over"] = len(reply) - len(delivery.bars)
            elif not isinstance(reply, UnknownSymbol):
                delivery.refusal = f"{vendor} failed for {symbol}: {reply}. Each run tries again."
            elif not start:
                # With bars from this vendor it is no failure: the symbol has been delisted.
                answer.unknown = True
                delivery.refusal = (
                    f"{vendor} has no symbol {symbol}. Check its spelling and suffix."
                )
    return answers


def record_answers(warehouse: Warehouse, settings: Settings, answers: Mapping[str, Answer]) -> None:
    """Call it after storing the deliveries, since that can refuse one."""
    rows = {row[:2]: row[2:] for row in warehouse.rows("FROM internal.fetches")}
    for symbol, answer in answers.items():
        key, error = (symbol, answer.vendor), answer.delivery.refusal
        rows[key] = (rows.get(key, (None,))[0] if error else answer.closed, error)
    followed = {(ticker, own.vendor) for ticker, own in settings.ticker.items()}
    kept = [(*key, *rows[key]) for key in sorted(rows) if key in followed]
    warehouse.replace("internal.fetches", prices.rows_of("internal.fetches", kept))
