"""Judges how recent and how sound each ticker's prices are."""

import datetime as dt
from functools import cache
from typing import NamedTuple

from stockcast_dagster.ingest.calendars import Calendar, calendar_for, named_calendar, utc_now
from stockcast_dagster.orchestration.deliveries import listing
from stockcast_dagster.settings import Settings
from stockcast_dagster.warehouse import prices
from stockcast_dagster.warehouse.store import Warehouse

INACTIVE_SESSIONS = 10


class Check(NamedTuple):
    name: str
    passed: bool
    description: str


def update_status(warehouse: Warehouse, settings: Settings) -> None:
    """Rewrite `ticker_status`, unless it still holds."""
    now, folder = utc_now(), warehouse.home.cache
    versions = prices.read_versions(warehouse)
    fetches = {t: row for t, *row in warehouse.rows("FROM internal.fetches")}
    judged = {(*row[:6], row[7]): row[6] for row in warehouse.rows("FROM ticker_status")}
    followed = {ticker for ticker, own in settings.ticker.items() if own.vendor}

    @cache
    def sessions_around_now(calendar: Calendar) -> tuple[dt.date, dt.datetime]:
        closed = calendar.last_closed(now)
        return closed, calendar.closes_at(calendar.session_after(closed).date)

    rows = []
    for ticker in sorted(versions.keys() | followed):
        if version := versions.get(ticker):
            first, last = version.first_date, version.last_date
            calendar = named_calendar(version.calendar, folder)
        else:
            first = last = None
            calendar = calendar_for(ticker, settings.ticker[ticker], folder=folder)
        closed, next_close = sessions_around_now(calendar)
        _, answered_for, error = (ticker in followed and fetches.get(ticker)) or (None, None, None)
        if error:
            state, detail = "failed", error
        elif last is None:
            state, detail = "stale", "Every bar is rejected." if version else "Not fetched yet."
        elif last > now.date() + dt.timedelta(1):
            state, detail = "fresh", "Its last bar is dated in the future. Check the file's dates."
        elif last >= closed:
            state, detail = "fresh", f"It has the last session that closed, {closed}."
        elif answered_for and _behind(calendar, last, answered_for) >= INACTIVE_SESSIONS:
            state, detail = "inactive", f"Its vendor answers, but has had no bar since {last}."
        else:
            state, detail = "stale", f"It ends on {last}, and the session of {closed} has closed."
        row = (ticker, first, last, calendar.name, state, detail)
        rows.append((*row, judged.get((*row, next_close), now), next_close))
    warehouse.replace("ticker_status", prices.rows_of("ticker_status", rows))


def _behind(calendar: Calendar, last: dt.date, closed: dt.date) -> int:
    return len(calendar.sessions(last + dt.timedelta(1), closed))


def price_checks(warehouse: Warehouse) -> list[Check]:
    """Whether there are gaps, bars to look at, and tickers that are not up to date."""
    issues = "SELECT ticker, count(*) FROM price_issues WHERE {} GROUP BY 1 ORDER BY 2 DESC, 1"
    checks = (
        ("no_gaps", issues.format("rule = 'gap'"), "No session lacks a bar.", "Gaps"),
        (
            "no_data_issues",
            issues.format("rule <> 'gap' AND action <> 'repaired'"),
            "No bar is rejected or flagged.",
            "Rejected or flagged bars",
        ),
        (
            "fresh",
            "SELECT ticker, state FROM ticker_status WHERE state <> 'fresh' ORDER BY 2, 1",
            "Every ticker has its last closed session.",
            "Not up to date",
        ),
    )
    results = []
    for name, query, passed, failed in checks:
        found = [f"{ticker} ({what})" for ticker, what in warehouse.rows(query)]
        problem = f"{failed}: {listing(found, 20)}. `stockcast status` has the details."
        results.append(Check(name, not found, problem if found else passed))
    return results
