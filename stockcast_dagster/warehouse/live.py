"""The forecasts for coming sessions, and the append-only ledger of them."""

import datetime as dt

import polars as pl

from stockcast_dagster.evaluation.partition import VOLATILITY
from stockcast_dagster.warehouse.store import Warehouse

# How many closes an issued forecast keeps, so that a later split can be told from a correction.
BASIS_BARS = 5


def origins(warehouse: Warehouse, period: str | None) -> list[tuple[str, dt.date, bool]]:
    """Each traded ticker's origin, and whether that is no longer its last bar as it stands."""
    return warehouse.rows(
        """SELECT DISTINCT latest.ticker, origin_date,
            origin_date <> last_date OR origin_close IS DISTINCT FROM close
        FROM internal.latest_forecasts AS latest
        JOIN ticker_status USING (ticker)
        LEFT JOIN prices ON prices.ticker = latest.ticker AND date = origin_date
        WHERE period = ? AND state <> 'inactive' AND last_date IS NOT NULL""",
        [period],
    )


def issue(
    warehouse: Warehouse, period: str | None, sessions: pl.DataFrame, now: dt.datetime
) -> int:
    """Date the latest forecasts by `sessions`. Returns how many were new to the ledger."""
    warehouse.connection.register("sessions", sessions)
    forecasts = warehouse.frame(
        """SELECT latest.*, date, note, stale
        FROM internal.latest_forecasts AS latest JOIN sessions USING (ticker, horizon)
        WHERE period = ? ORDER BY ticker, model, target, horizon""",
        [period],
    )
    risk = warehouse.frame(
        """SELECT latest.* EXCLUDE (period), date
        FROM internal.latest_risk AS latest JOIN sessions USING (ticker)
        WHERE period = ? AND horizon = 1 ORDER BY ticker, model""",
        [period],
    )
    with warehouse.transaction():
        warehouse.replace("next_forecasts", forecasts)
        warehouse.replace("next_risk", risk)
        new = warehouse.frame(_NOT_YET_ISSUED, [now])
        warehouse.insert("issued_forecasts", new)
    warehouse.connection.unregister("sessions")
    return len(new)


# Only a forecast from the prices as they now stand is issued. The last join leaves out tickers
# whose prices have changed since a run that selected them. Where volatility failed, the intervals
# are not the backtest's, so the forecast waits for the next run.
_NOT_YET_ISSUED = f"""
WITH new AS (
    FROM next_forecasts
    ANTI JOIN issued_forecasts USING (ticker, model, target, horizon, origin_date)
    ANTI JOIN (FROM failures WHERE model = '{VOLATILITY}') USING (ticker, period)
),
recent AS (
    SELECT ticker, max_by({{'date': date, 'close': close}}, date, {BASIS_BARS}) AS basis
    FROM prices SEMI JOIN new USING (ticker) GROUP BY ticker
)
SELECT new.* EXCLUDE (stale, note), cells.fingerprint, ? AS issued_at, opens_at, basis
FROM new
JOIN internal.cells USING (ticker, period, model, target, horizon)
JOIN sessions USING (ticker, horizon)
JOIN recent ON recent.ticker = new.ticker
    AND basis[1].date = new.origin_date AND basis[1].close = new.origin_close
ORDER BY new.ticker, new.model, new.target, new.horizon
"""
