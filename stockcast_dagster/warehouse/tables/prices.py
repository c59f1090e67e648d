"""The tables of prices."""

from stockcast_dagster.warehouse.tables.spec import (
    BAR,
    DATE,
    TICKER,
    Column,
    Table,
    day,
    integer,
    moment,
    number,
    text,
)

SOURCE = text("source", "Where it came from: sample, a vendor's name, or file: and a file's name.")
DELIVERY = integer("delivery_id", "The file or vendor's reply that brought it. Later is higher.")
DELIVERED = (
    TICKER,
    DATE,
    *BAR,
    number("split_factor", "New shares per old one, on a split's first day."),
    number("dividend", "Cash per share, on its ex-dividend date."),
    SOURCE,
    DELIVERY,
)
ISSUE = (
    TICKER,
    DATE,
    text("rule", "The rule that found it."),
    text("action", "What was done: rejected, repaired or flagged."),
    text("detail", "What was found, in words."),
)
SPAN = (
    day("first_date", "The date of its first bar."),
    day("last_date", "The date of its last bar."),
    text("calendar", "The calendar of its sessions."),
)

TABLES = (
    Table(
        "raw_prices",
        "One bar per ticker and date: its latest delivery, as delivered.",
        (
            *DELIVERED,
            number("close_scale", "What restatements multiply its open, high, low and close by."),
            number("adj_scale", "What restatements multiply its adj_close by."),
            number("volume_scale", "What restatements multiply its volume by."),
            number("kept_split", "A split on this day that only superseded bars told of."),
        ),
    ),
    Table(
        "price_revisions",
        "One row per superseded bar, as it was delivered.",
        (*DELIVERED, moment("replaced_at", "When it was superseded")),
    ),
    Table("prices", "One validated, split-adjusted bar per ticker and date.", (TICKER, DATE, *BAR)),
    Table("price_issues", "One row per finding of the cleaning rules.", ISSUE),
    Table(
        "ticker_status",
        "One row per ticker: how recent its prices were at the last run or import.",
        (
            TICKER,
            *SPAN,
            text("state", "fresh, stale, inactive or failed."),
            text("detail", "The reason for the state."),
            moment("judged_at", "When this state was found"),
            moment("next_close", "When the first session after that closes"),
        ),
    ),
    Table(
        "internal.deliveries",
        "One row per file or vendor's reply that changed raw_prices.",
        (DELIVERY, SOURCE, moment("delivered_at", "When it was stored")),
    ),
    Table(
        "internal.delivery_issues",
        "The rows of price_issues that were found while merging a delivery.",
        ISSUE,
    ),
    Table(
        "internal.price_versions",
        "One row per ticker in raw_prices: what its rows in prices are, and were built from.",
        (
            TICKER,
            text("version", "A hash of its rows in prices."),
            integer("bars", "How many rows it has in prices."),
            *SPAN,
            text("recipe", "A hash of the rules and settings that cleaned them."),
            Column("sample", "BOOLEAN", "Whether they are the bundled sample's."),
        ),
    ),
    Table(
        "internal.fetches",
        "One row per followed symbol: how its vendor last answered.",
        (
            TICKER,
            text("vendor", "The vendor that was asked."),
            day("answered_for", "The last session that had closed when it last answered."),
            text("error", "Why the last request failed, if it did."),
        ),
    ),
    Table(
        "internal.inbox_files",
        "One row per file lately moved out of inbox/, to notice if its writer was not done.",
        (
            text("path", "Where it went, relative to inbox/."),
            Column("size", "BIGINT", "Its bytes when it was read."),
            moment("moved_at", "When it was moved"),
        ),
    ),
)
