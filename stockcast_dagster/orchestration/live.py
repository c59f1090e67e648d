"""Dates the forecasts from each ticker's last bar, and enters new ones in the ledger."""

import datetime as dt

import polars as pl

from stockcast_dagster.orchestration.loading import ticker_calendars
from stockcast_dagster.settings import Settings
from stockcast_dagster.warehouse import live
from stockcast_dagster.warehouse.store import Warehouse

SESSIONS = pl.Schema(
    {
        "ticker": pl.String(),
        "horizon": pl.Int32(),
        "date": pl.Date(),
        "opens_at": pl.Datetime(),
        "note": pl.String(),
        "stale": pl.Boolean(),
    }
)


def live_period(settings: Settings) -> str | None:
    """The longest open-ended period, whose stored models make the live forecasts."""
    starts = {
        name: each.start or dt.date.min for name, each in settings.periods.items() if not each.end
    }
    return min(starts, key=starts.__getitem__, default=None)


def update_live(warehouse: Warehouse, settings: Settings) -> int:
    """Rebuild `next_forecasts` and `next_risk`. Returns how many forecasts were newly issued."""
    now = dt.datetime.now(dt.UTC).replace(tzinfo=None)
    period = live_period(settings)
    calendars = ticker_calendars(warehouse, settings)
    sessions = []
    for ticker, origin in live.origins(warehouse, period):
        calendar = calendars[ticker]
        stale = calendar.last_closed(now) > origin
        for horizon in sorted({1, *settings.horizons}):
            day = calendar.session_after(origin, horizon)
            sessions.append((ticker, horizon, day.date, day.opens_at, day.note, stale))
    return live.issue(warehouse, period, pl.DataFrame(sessions, SESSIONS, orient="row"), now)
