"""The views that open on demand: the list of tickers, and one view per ticker."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from typing import Any

import polars as pl

from stockcast_dagster.report.findings import Findings
from stockcast_dagster.report.model_details import details
from stockcast_dagster.report.packing import pack
from stockcast_dagster.report.results import DETAILS, SERIES, Connection, Results, Row, read
from stockcast_dagster.report.shell import render

BATCH = 40


def list_view(results: Results, findings: list[Findings]) -> str:
    cells = results.scores.select(
        "question", "period", "ticker", "model", "relative_rmse", "verdict"
    )
    grids: dict[tuple[str, str], dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    for question, period, ticker, model, *cell in cells.iter_rows():
        grids[question, period][ticker][model] = cell
    html = render(
        "list.html",
        questions=results.questions,
        periods=results.periods,
        findings=findings,
        grids=grids,
        status=results.status.to_dicts(),
    )
    return pack(html, {})


def ticker_views(connection: Connection, results: Results) -> Iterator[tuple[str, str]]:
    """Each ticker with its packed view."""
    for batch in results.status.iter_slices(BATCH):
        tickers = batch["ticker"].to_list()
        frames = {name: read(connection, query, tickers) for name, query in DETAILS.items()}
        for name in ("scores", "live_scores", "coming", "not_run"):
            frames[name] = getattr(results, name).filter(pl.col("ticker").is_in(tickers))
        rows = {name: _by(frame.to_dicts(), "ticker") for name, frame in frames.items()}
        series = {name: _split(read(connection, query, tickers)) for name, query in SERIES.items()}
        # Packing mostly runs outside the interpreter, so it overlaps with the next page.
        with ThreadPoolExecutor(2) as packers:
            packed = {}
            for status in batch.to_dicts():
                ticker = status["ticker"]
                html = _ticker_html(results, status, {name: rows[name][ticker] for name in rows})
                tables = {name: series[name][ticker,] for name in series}
                packed[ticker] = packers.submit(pack, html, tables)
            yield from ((ticker, view.result()) for ticker, view in packed.items())


def _ticker_html(results: Results, status: Row, rows: dict[str, list[Row]]) -> str:
    tested = {row["period"] for row in rows["scores"]}
    untested = sorted({row["period"] for row in rows["not_run"]} - tested)
    periods = [period for period in results.periods if period in tested]
    return render(
        "ticker.html",
        status=status,
        questions=results.questions,
        periods=[*untested, *periods],
        windows=[
            {name: row[name] and str(row[name]) for name in row}
            for period in periods
            for row in rows["windows"]
            if row["period"] == period
        ],
        scores=_by(rows["scores"], "question", "period"),
        not_run=_by(rows["not_run"], "period"),
        coming=_by(rows["coming"], "question"),
        next_risk=rows["next_risk"],
        risk_scores=_by(rows["risk_scores"], "period"),
        live_scores=_by(rows["live_scores"], "question"),
        models=[(row, details(row["params"])) for row in rows["models"]],
        issues=rows["issues"],
    )


def _by(rows: Iterable[Row], *names: str) -> dict[Any, list[Row]]:
    groups, key = defaultdict(list), itemgetter(*names)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def _split(frame: pl.DataFrame) -> dict[tuple[Any, ...], pl.DataFrame]:
    parts = frame.partition_by("ticker", as_dict=True, include_key=False)
    return defaultdict(frame.drop("ticker").clear, parts)
