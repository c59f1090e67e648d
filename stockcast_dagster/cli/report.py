"""`stockcast report`."""

from pathlib import Path
from typing import Annotated

import typer

from stockcast_dagster.cli.common import HomeOption, say
from stockcast_dagster.home import Home


def report(
    tickers: Annotated[
        list[str] | None,
        typer.Option(
            "--ticker",
            metavar="TICKER",
            help="Write one file to mail, on this ticker alone. Repeat it for more.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", metavar="FILE.html", help="Write one file to mail, here."),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Write the HTML report, which opens from disk with no network.

    \b
    Examples:
      stockcast report
      stockcast report --ticker AAPL --ticker NVDA --output two-shares.html
    """
    from stockcast_dagster.report.page import write_report
    from stockcast_dagster.warehouse.reading import read_published

    opened = Home(home)
    with read_published(opened) as published:
        path = write_report(published.connection, opened, tickers or (), output)
    say(f"Wrote {path}")
