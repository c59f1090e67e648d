"""`stockcast forecast`."""

from itertools import groupby
from typing import Annotated

import typer

from stockcast_dagster.cli.common import HomeOption, print_table, say
from stockcast_dagster.errors import InputError, suggest
from stockcast_dagster.home import Home

COLUMNS = [
    "model",
    "target",
    "date",
    "forecast",
    "change",
    "80% interval",
    "95% interval",
    "verdict",
]

_FORECASTS = """
SELECT ticker, origin_date, origin_close,
    stale OR min(date) OVER (PARTITION BY ticker) < make_timestamp(epoch_us(now()))::DATE - 1,
    note, model, target, date, forecast, lower_80, upper_80, lower_95, upper_95, verdict
FROM next_forecasts
LEFT JOIN leaderboard USING (ticker, period, model, target, horizon)
ORDER BY ticker, target, horizon, rank, model
"""
_RISK = "SELECT ticker, sqrt(variance), var_99, es_99 FROM next_risk WHERE model = 'vol_ensemble'"
_WHY_NONE = """
SELECT ticker,
    CASE WHEN state IN ('inactive', 'failed') THEN state || ': ' || detail ELSE reason END
FROM ticker_status LEFT JOIN (
    SELECT ticker, max(reason) AS reason
    FROM (FROM skipped UNION ALL FROM failures) JOIN run_settings ON period = live_period
    GROUP BY ticker
) USING (ticker)
ORDER BY ticker
"""


def forecast(
    tickers: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TICKER]...", help="Without any, all.", show_default=False),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Show the forecasts for the coming sessions, with intervals and each model's verdict.

    \b
    Example:
      stockcast forecast AAPL NVDA
    """
    from stockcast_dagster.warehouse.reading import read_published

    with read_published(Home(home)) as published:
        if published.rows("SELECT live_period FROM run_settings") == [(None,)]:
            raise InputError(
                "Live forecasts need a period with no end. Add `whole = {}` under [periods] in "
                "stockcast.toml, then run `stockcast run`."
            )
        why_none = dict(published.rows(_WHY_NONE))
        rows = {
            key: list(group) for key, group in groupby(published.rows(_FORECASTS), lambda r: r[0])
        }
        risk = {ticker: rest for ticker, *rest in published.rows(_RISK)}
    chosen = list(dict.fromkeys(ticker.strip().upper() for ticker in tickers or why_none))
    for ticker in chosen:
        if ticker not in why_none:
            raise InputError(f"Unknown ticker {ticker}. {suggest(ticker, why_none)}")
    for ticker in chosen:
        if ticker not in rows:
            reason = why_none[ticker] or "run `stockcast run` to make one"
            say(f"{ticker}: no forecast ({reason}).\n")
            continue
        _, origin, close, stale = rows[ticker][0][:4]
        mark = " STALE: these are not the latest prices." if stale else ""
        table = [
            (model, target, day, point, f"{(point - close) / abs(close):+.2%}",
             _interval(*bounds[:2]), _interval(*bounds[2:]), verdict)
            for model, target, day, point, *bounds, verdict in (row[5:] for row in rows[ticker])
        ]  # fmt: skip
        print_table(COLUMNS, table, f"{ticker}, from its close of {close:.6g} on {origin}.{mark}")
        for note in dict.fromkeys(row[4] for row in rows[ticker] if row[4]):
            say(f"Warning: {note}")
        if ticker in risk:
            volatility, var, shortfall = risk[ticker]
            say(
                f"Next session, in log returns: volatility {volatility:.2%}, 99% value at risk "
                f"{var:.2%}, expected shortfall {shortfall:.2%}."
            )
        say()


def _interval(lower: float | None, upper: float | None) -> str | None:
    return None if lower is None or upper is None else f"{lower:.6g} to {upper:.6g}"
