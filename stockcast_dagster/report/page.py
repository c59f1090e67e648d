"""Writes the report."""

import re
from collections.abc import Sequence
from hashlib import sha256
from itertools import chain
from pathlib import Path

import polars as pl

from stockcast_dagster.errors import InputError, suggest
from stockcast_dagster.home import Home
from stockcast_dagster.report.findings import summarise
from stockcast_dagster.report.results import IS_SAMPLE, STATUS, Connection, read, read_results
from stockcast_dagster.report.shell import render, save, study_page
from stockcast_dagster.report.views import list_view, ticker_views
from stockcast_dagster.settings import normalize_ticker

MOST_IN_ONE_FILE = 20
STUDY_TITLES = {"google": "Google study", "kse100": "KSE-100 study"}


def write_report(
    connection: Connection, home: Home, tickers: Sequence[str] = (), output: Path | None = None
) -> Path:
    """Write the home's `report/index.html` and return its path.

    With `tickers` or `output`, write one file that stands alone instead, and leave the rest be.
    """
    index = home.report / "index.html"
    everything = read(connection, STATUS)
    chosen = _choose(everything["ticker"].to_list(), tickers)
    alone = bool(tickers or output)
    path = _checked(output, index) if output else _mail_path(home, chosen) if alone else index
    status = everything.filter(pl.col("ticker").is_in(chosen))
    results = read_results(connection, status, whole_home=len(status) == len(everything))
    findings = [summarise(results, question) for question in results.questions]

    # A hash names each view, so that no ticker is ever a path. No ticker is "|".
    names = {ticker: sha256(ticker.encode()).hexdigest()[:16] for ticker in ["|", *chosen]}
    folder = home.report / "views"
    inline, siblings = {}, set()
    views = chain([("|", list_view(results, findings))], ticker_views(connection, results))
    for ticker, packed in views:
        name = names[ticker]
        if alone or len(chosen) <= MOST_IN_ONE_FILE:
            inline[name] = packed
        else:
            siblings.add(save(folder / f"{name}.js", f'views.receive("{name}", "{packed}");\n'))
    studies = {title: study_page(home, study) for study, title in STUDY_TITLES.items()}
    html = render(
        "report.html",
        results=results,
        findings=findings,
        list_name=names.pop("|"),
        names=names,
        inline=inline,
        home_tickers=len(everything),
        failures=results.not_run.filter(outcome="Failed"),
        failed_loads=status.filter(state="failed")["ticker"].to_list(),
        is_sample=read(connection, IS_SAMPLE).item(),
        studies={} if alone else {t: page.name for t, page in studies.items() if page.exists()},
    )
    save(path, html)
    if not alone:
        for unused in set(folder.glob(f"{'[0-9a-f]' * 16}.js")) - siblings:
            unused.unlink(missing_ok=True)
    return path


def _choose(known: list[str], asked: Sequence[str]) -> list[str]:
    chosen = sorted({normalize_ticker(ticker) for ticker in asked})
    if unknown := sorted(set(chosen) - set(known)):
        raise InputError(f"Unknown ticker: {unknown[0]}. {suggest(unknown[0], known)}")
    return chosen or known


def _mail_path(home: Home, tickers: list[str]) -> Path:
    """A name that shows the tickers. A hash keeps it apart where it cannot show them exactly."""
    name = "-".join(tickers)
    if len(name) > 60 or not all(re.fullmatch(r"[A-Z0-9]+", ticker) for ticker in tickers):
        digest = sha256("|".join(tickers).encode()).hexdigest()[:8]
        name = f"{re.sub(r'[^A-Z0-9]+', '-', name)[:60].strip('-')}_{digest}"
    return home.report / f"stockcast-{name}.html"


def _checked(output: Path, index: Path) -> Path:
    path = output.expanduser().resolve()
    if path.suffix.lower() != ".html" or path.is_dir():
        raise InputError(f"{output} is not an HTML file. Give --output a name ending in .html.")
    if path == index.resolve():
        raise InputError(f"{output} is the home's own report. Give --output another name.")
    return path
