"""The queries behind the report. Every figure comes from the tables and views that users query."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import polars as pl

Row = dict[str, Any]

# Baselines lead every list and the ensemble closes it.
MODEL_ORDER = {"naive": 0, "close_anchored": 1, "drift": 2, "ensemble": 4}
RISK_MODEL = "vol_ensemble"
RECENT_ISSUES = 100

CHOSEN = "ticker IN (SELECT unnest($1::VARCHAR[]))"
BANDS = "date, actual, forecast, lower_80, upper_80, lower_95, upper_95"
QUESTION = "target || '-' || horizon AS question"

# These views compare tickers with each other, so they are read once for all of them.
SCORES = f"SELECT *, {QUESTION} FROM leaderboard WHERE {CHOSEN}"
LIVE_SCORES = f"SELECT *, {QUESTION} FROM live_accuracy WHERE {CHOSEN}"

POOLED = f"SELECT period, model, verdict, {QUESTION} FROM model_summary"
IS_SAMPLE = "SELECT count(*) > 0 FROM internal.price_versions WHERE sample"
COMING = f"SELECT *, {QUESTION} FROM next_forecasts WHERE {CHOSEN}"
STATUS = """
    SELECT ticker, bars.* EXCLUDE (ticker), state, detail
    FROM (
        SELECT ticker, min(date) AS first_date, max(date) AS last_date, count(*) AS bars,
            arg_max(close, date) AS last_close
        FROM prices GROUP BY ticker
    ) AS bars
    FULL JOIN ticker_status USING (ticker)
    ORDER BY ticker
"""
NOT_RUN = f"""
    FROM (SELECT *, 'Skipped' AS outcome FROM skipped UNION ALL SELECT *, 'Failed' FROM failures)
    WHERE {CHOSEN} ORDER BY ALL
"""

# Read for a batch of tickers at a time, which bounds the memory that a large home takes.
DETAILS = {
    "windows": f"""
        SELECT ticker, period, min(date) AS start, max(date) AS end,
            min(date) FILTER (split = 'test') AS test_start
        FROM period_prices WHERE {CHOSEN} GROUP BY ALL ORDER BY ALL
    """,
    "models": f"""
        SELECT ticker, period, model, {QUESTION}, spec, params, training_rows, trained_at,
            fit_seconds
        FROM models WHERE {CHOSEN} ORDER BY ALL
    """,
    "risk_scores": f"FROM risk_metrics WHERE {CHOSEN} ORDER BY ALL",
    "next_risk": f"FROM next_risk WHERE {CHOSEN} AND model = '{RISK_MODEL}'",
    "issues": f"""
        SELECT *, count(*) OVER (PARTITION BY ticker) AS total FROM price_issues WHERE {CHOSEN}
        QUALIFY row_number() OVER (PARTITION BY ticker ORDER BY date DESC, rule) <= {RECENT_ISSUES}
        ORDER BY date DESC, rule, detail
    """,
}
# The columns of text say which series a row belongs to.
SERIES = {
    "prices": f"SELECT ticker, date, open, high, low, close FROM prices WHERE {CHOSEN}",
    "forecasts": f"SELECT ticker, period, {QUESTION}, model, {BANDS} FROM forecasts WHERE {CHOSEN}",
    "risk": f"""
        SELECT ticker, period, date, log_return, var_99, sqrt(variance) AS volatility,
            sqrt(realized_variance) AS realized, (log_return < var_99)::INTEGER AS breach
        FROM risk_forecasts WHERE {CHOSEN} AND model = '{RISK_MODEL}'
    """,
    "record": f"""
        SELECT ticker, {QUESTION}, model, {BANDS} FROM track_record
        WHERE {CHOSEN} AND status = 'scored'
    """,
}


class Connection(Protocol):
    """The part of an open DuckDB connection that the report uses."""

    def sql(self, query: str, *, params: Any = None) -> Any: ...


class Question(NamedTuple):
    """What is forecast. Results for different questions are never mixed."""

    target: str
    horizon: int

    @property
    def key(self) -> str:
        return f"{self.target}-{self.horizon}"

    @property
    def label(self) -> str:
        when = "next session" if self.horizon == 1 else f"{self.horizon} sessions ahead"
        return f"{self.target.capitalize()}, {when}"

    @property
    def baseline(self) -> str:
        return "naive" if self.target == "close" else "close_anchored"


@dataclass(frozen=True)
class Results:
    """The small tables, for the tickers in the report."""

    status: pl.DataFrame
    scores: pl.DataFrame
    live_scores: pl.DataFrame
    coming: pl.DataFrame
    """The next forecasts, with their backtest's verdict. `is_call` marks the one to go by."""
    not_run: pl.DataFrame
    pooled: pl.DataFrame
    """Empty in a report on some of the tickers, since these tests are of all of them."""
    questions: list[Question]
    periods: list[str]
    """In the order in which their tests end."""


def read(connection: Connection, query: str, tickers: Sequence[str] | None = None) -> pl.DataFrame:
    return connection.sql(query, params=None if tickers is None else [list(tickers)]).pl()


def read_results(connection: Connection, status: pl.DataFrame, *, whole_home: bool) -> Results:
    tickers = status["ticker"].to_list()
    scores, live_scores, coming = (
        read(connection, query, tickers).sort("ticker", model_rank(), "model", "question")
        for query in (SCORES, LIVE_SCORES, COMING)
    )
    not_run = read(connection, NOT_RUN, tickers)
    pooled = read(connection, POOLED)
    asked = scores.select("target", "horizon").unique().sort("target", "horizon")
    spans = scores.group_by("period").agg(pl.max("test_end"), pl.max("n"))
    periods = spans.sort("test_end", "n", "period")["period"].to_list()
    return Results(
        status,
        scores,
        live_scores,
        _with_calls(coming, scores),
        not_run,
        pooled if whole_home else pooled.clear(),
        [Question(*row) for row in asked.rows()],
        periods,
    )


def model_rank() -> pl.Expr:
    return pl.col("model").replace_strict(MODEL_ORDER, default=3, return_dtype=pl.Int8)


def _with_calls(coming: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    """The call is the baseline's unless a model has beaten it: a low error alone may be luck."""
    keys = ["ticker", "period", "model", "question"]
    judged = coming.join(
        scores.select(*keys, "verdict", "relative_rmse", "coverage_95"),
        on=keys,
        how="left",
        maintain_order="left",
    )
    baseline = pl.when(target="close").then(pl.lit("naive")).otherwise(pl.lit("close_anchored"))
    preference = (
        pl.when(verdict="beats_baseline")
        .then("relative_rmse")
        .when(pl.col("model") == baseline)
        .then(float("inf"))
    )
    return judged.with_columns(
        is_call=preference.rank("ordinal").over("ticker", "question").eq_missing(1),
        change=pl.when(pl.col("origin_close") > 0).then(
            pl.col("forecast") / pl.col("origin_close") - 1
        ),
    )
