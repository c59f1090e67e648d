"""The tables of prices."""

from stockcast_dagster.warehouse.tables.spec import BAR, DATE, TICKER, Table, day, text

TABLES = (
    Table("prices", "One validated, split-adjusted bar per ticker and date.", (TICKER, DATE, *BAR)),
    Table(
        "price_issues",
        "One row per finding of the cleaning rules.",
        (
            TICKER,
            DATE,
            text("rule", "The rule that found it."),
            text("action", "What was done: rejected, repaired or flagged."),
            text("detail", "What was found, in words."),
        ),
    ),
    Table(
        "ticker_status",
        "One row per ticker: how recent its prices were at the last run or import.",
        (
            TICKER,
            day("first_date", "The date of its first bar."),
            day("last_date", "The date of its last bar."),
            text("state", "fresh, stale, inactive or failed."),
            text("detail", "The reason for the state."),
        ),
    ),
)
