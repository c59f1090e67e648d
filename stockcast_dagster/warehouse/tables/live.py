"""The tables of forecasts for sessions still to come."""

from stockcast_dagster.warehouse.tables.results import (
    FINGERPRINT,
    FORECAST,
    FORECAST_DATE,
    HORIZON,
    MODEL,
    ORIGIN_CLOSE,
    ORIGIN_DATE,
    RISK,
    RISK_MODEL,
    TARGET,
)
from stockcast_dagster.warehouse.tables.spec import TICKER, Column, Table, moment, text

SOURCE_PERIOD = text("period", "The open-ended period whose stored model made it.")
NEXT = (
    TICKER,
    MODEL,
    TARGET,
    HORIZON,
    ORIGIN_DATE,
    FORECAST_DATE,
    *FORECAST,
    ORIGIN_CLOSE,
    SOURCE_PERIOD,
)

TABLES = (
    Table(
        "next_forecasts",
        "One forecast from the last bar per ticker, model, target and horizon.",
        (
            *NEXT,
            Column(
                "stale", "BOOLEAN", "Whether a later session has closed, or its prices changed."
            ),
            text("note", "A warning about its date or its prices, if there is one."),
        ),
    ),
    Table(
        "next_risk",
        "One risk forecast for the next session per ticker and volatility model.",
        (TICKER, RISK_MODEL, ORIGIN_DATE, FORECAST_DATE, *RISK),
    ),
    Table(
        "issued_forecasts",
        "The first forecast issued for each ticker, model, target, horizon and origin. "
        "Append-only.",
        (
            *NEXT,
            FINGERPRINT,
            moment("issued_at", "When it was issued"),
            moment("opens_at", "When the day forecast opens"),
            Column(
                "basis",
                "STRUCT(date DATE, close DOUBLE)[]",
                "The last closes as they stood then, from which later splits are measured.",
            ),
        ),
    ),
)
