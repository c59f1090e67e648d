"""The command that shows the state of each ticker. It imports little, so that it starts quickly."""

import datetime as dt
import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from stockcast_dagster.cli.common import HomeOption, print_table, say
from stockcast_dagster.errors import InputError
from stockcast_dagster.home import Home
from stockcast_dagster.ingest.inbox import refusals

ISSUES_PER_TICKER = 3
TICKERS = """
    SELECT ticker, last_date, state, judged_at, next_close, calendar, s.detail,
        count(*) FILTER (action = 'rejected'), count(*) FILTER (action = 'repaired'),
        count(*) FILTER (action = 'flagged')
    FROM ticker_status s LEFT JOIN price_issues USING (ticker) GROUP BY ALL ORDER BY ticker
"""
# Moves come first, since they are what a user can settle.
ISSUES = """
    SELECT ticker, date, rule, action, detail FROM price_issues WHERE {}
    QUALIFY row_number() OVER (
        PARTITION BY ticker ORDER BY rule IN ('gap', 'closed_day'), date DESC, rule
    ) <= {}
    ORDER BY ticker, date, rule
"""


def status(
    tickers: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TICKER]...", help="Show only these, with all their data issues."),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Show each ticker's last bar, freshness, data issues and failures."""
    from stockcast_dagster.warehouse.reading import read_published
    from stockcast_dagster.warehouse.versions import quote

    place = Home(home)
    chosen = [ticker.strip().upper() for ticker in tickers or []]
    with read_published(place) as published:
        rows = published.rows(TICKERS)
        if unknown := set(chosen) - {row[0] for row in rows}:
            raise InputError(
                f"This home has no ticker {min(unknown)}. `stockcast status` lists all."
            )
        among = f"ticker IN ({', '.join(map(quote, chosen))})" if chosen else "true"
        shown = (among, 10**9) if chosen else ("action <> 'repaired'", ISSUES_PER_TICKER)
        issues = published.rows(ISSUES.format(*shown))
        failures = published.rows(
            f"SELECT ticker, period, model, target, reason FROM failures WHERE {among} ORDER BY ALL"
        )
        [(sample,)] = published.rows("SELECT bool_or(sample) FROM internal.price_versions")
    rows = [row for row in rows if not chosen or row[0] in chosen]

    if sample:
        say("These are the bundled sample's prices.")
    if rows:
        _show_tickers(rows)
    else:
        say("There are no tickers. `stockcast import` and `stockcast add` bring prices in.")
    if issues:
        _show_issues(issues)
    if not chosen and sum(sum(row[-3:]) for row in rows) > len(issues):
        say("\n`stockcast status TICKER` lists all of a ticker's data issues and repairs.")
    if failures:
        columns = ["ticker", "period", "model", "target", "reason"]
        print_table(columns, failures, "\nFailures, which the next run tries again")
    if refused := refusals(place):
        say("\n  ".join(["\nFiles in inbox/refused/", *refused]))


def _show_tickers(rows: Sequence[Sequence[Any]]) -> None:
    now = dt.datetime.now(dt.UTC).replace(tzinfo=None)
    table = []
    for ticker, last, state, judged_at, next_close, calendar, detail, *counts in rows:
        if state == "fresh" and now >= next_close and last < next_close.date():
            state, detail = "stale", "It was fresh then, but another session has closed since."
        note = "" if state == "fresh" and last <= now.date() else detail
        table.append((ticker, last, state, _age(now - judged_at), calendar, *counts, note))
    columns = ["ticker", "last bar", "state", "judged", "calendar"]
    print_table([*columns, "rejected", "repaired", "flagged", "note"], table)


def _age(age: dt.timedelta) -> str:
    for unit, seconds in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if (count := int(age.total_seconds() // seconds)) > 1:
            return f"{count} {unit} ago"
    return "just now"


def _show_issues(issues: Sequence[Sequence[Any]]) -> None:
    print_table(["ticker", "date", "rule", "action", "detail"], issues, "\nData issues")
    moves = defaultdict(list)
    for ticker, date, rule, _, _ in issues:
        if rule in ("large_move", "spike"):
            moves[ticker].append(date)
    if moves:
        ticker, dates = next(iter(moves.items()))
        say(
            "\nA flagged move stays in the prices. If one is a split or a wrong price, say so in "
            "stockcast.toml:\n"
            f"  [ticker.{json.dumps(ticker, ensure_ascii=False)}]\n"
            f"  splits = {{ {dates[-1]} = 2 }}    # a split: new shares per old one\n"
            f"  exclude_dates = [{dates[-1]}]   # or leave the day out"
        )
