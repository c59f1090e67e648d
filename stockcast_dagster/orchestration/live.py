"""Dates the forecasts from each ticker's last bar, and enters new ones in the ledger."""

import polars as pl

from stockcast_dagster.ingest.calendars import utc_now
from stockcast_dagster.orchestration.loading import ticker_calendars
from stockcast_dagster.settings import Settings
from stockcast_dagster.warehouse import live
from stockcast_dagster.warehouse.store import Warehouse

OUTDATED = "The prices have changed since this forecast. `stockcast run` makes a new one."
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


def update_live(warehouse: Warehouse, settings: Settings) -> int:
    """Rebuild `next_forecasts` and `next_risk`. Returns how many forecasts were newly issued."""
    now = utc_now()
    period = settings.live_period
    calendars = ticker_calendars(warehouse, settings)
    sessions = []
    for ticker, origin, outdated in live.origins(warehouse, period):
        calendar = calendars[ticker]
        stale = outdated or calendar.last_closed(now) > origin
        for horizon in sorted({1, *settings.horizons}):
            day = calendar.session_after(origin, horizon)
            note = OUTDATED if outdated else day.note
            sessions.append((ticker, horizon, day.date, day.opens_at, note, stale))
    return live.issue(warehouse, period, pl.DataFrame(sessions, SESSIONS, orient="row"), now)
