"""`stockcast reproduce`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stockcast_dagster.cli import reading
from stockcast_dagster.cli.common import HomeOption, print_table, say, warn
from stockcast_dagster.home import Home

if TYPE_CHECKING:
    import dagster as dg

    from stockcast_dagster.studies.comparison import Figure
    from stockcast_dagster.studies.protocol import Paper

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Rerun a published study as published, and then under the default protocol.",
)
TABLES = ("reproductions", "reproduction_periods", "reproduction_claims", "reproduction_arima")
ORDER_COLUMNS = ("protocol", "p", "d", "q", "aic", "bic", "hqic", "ljung_box_p", "jarque_bera_p")
VERDICTS = {True: "holds", False: "does not hold", None: "not tested"}


@app.command()
def google(home: HomeOption = None) -> None:
    """Trees and an LSTM on Google's daily High. It reruns Wang (2023) on the bundled prices."""
    from stockcast_dagster.studies.google import PAPER

    _reproduce(Home(home), PAPER, {})


@app.command()
def kse100(
    prices: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help="The KSE-100's daily closes, in any layout that `import` reads.",
            readable=False,
        ),
    ],
    ticker: Annotated[
        str | None, typer.Option(help="Which ticker to read, if the file has several.")
    ] = None,
    date_format: reading.DateFormatOption = None,
    decimal: reading.DecimalOption = None,
    encoding: reading.EncodingOption = None,
    column: reading.ColumnOption = None,
    home: HomeOption = None,
) -> None:
    """ARIMA, forests and networks on the KSE-100.

    It reruns Omar et al. (2022), on closes from 2001 to August 2021. The file is read and cleaned,
    but not imported into the home.
    """
    from stockcast_assets.studies import KSE100, PriceFile
    from stockcast_dagster.studies.kse100 import PAPER

    file = PriceFile(
        prices=str(prices),
        ticker=ticker,
        date_format=date_format,
        decimal=decimal,
        encoding=encoding,
        columns=reading.parse_columns(column),
    )
    # A bad file is refused before the home is touched.
    file.plan()
    _reproduce(Home(home), PAPER, {KSE100: file})


def _reproduce(home: Home, paper: "Paper", config: "dict[str, dg.Config]") -> None:
    from stockcast_assets.studies import job_name
    from stockcast_dagster.cli.jobs import execute
    from stockcast_dagster.report.shell import study_page

    if failures := execute(home, job_name(paper.name), config).failures:
        warn("\n".join(["The reproduction failed:", *failures]))
        raise typer.Exit(1)
    _print(home, paper)
    say(f"\nWrote {study_page(home, paper.name)}")
    say('Every figure is in the results: stockcast sql "FROM reproductions"')


def _print(home: Home, paper: "Paper") -> None:
    from stockcast_dagster.studies.comparison import edge, side_by_side
    from stockcast_dagster.studies.protocol import PROTOCOLS
    from stockcast_dagster.warehouse.reading import read_published

    with read_published(home) as published:
        figures, periods, claims, orders = (
            published.connection.sql(f"FROM {table} WHERE study = ?", params=[paper.name]).pl()
            for table in TABLES
        )
    say(f"{paper.citation}\n\n{paper.reading}")
    tables = side_by_side(paper, figures)
    for period in periods.iter_rows(named=True):
        name = period["period"]
        if name not in tables:
            say(f"\n{name}: {period['note']}")
            continue
        say(f"\n{name}: {period['bars']:,} bars, of which {period['test_bars']:,} are tested.")
        if period["note"]:
            say(period["note"])
        rows: list[tuple[object, ...]] = [
            (measure, model, published, _figure(as_published), _figure(walk_forward))
            for measure, model, published, as_published, walk_forward in tables[name]
            if measure == "rmse" or model.isidentifier()
        ]
        print_table(
            ["measure", "model", "published", "ours, as published", "ours, walk forward"], rows
        )
        say(f"Walk forward: {edge(paper, figures, name)}")
        if len(checked := orders.filter(period=name).drop_nulls("ljung_box_p")):
            rows = [
                (*(order[column] for column in ORDER_COLUMNS), _picked_by(order))
                for order in checked.iter_rows(named=True)
            ]
            print_table([*ORDER_COLUMNS, "picked by"], rows, f"\nARIMA's orders in {name}:")
    say("\nA network's figure is the median of five seeds, with their range.")
    say("relative_rmse is over the baseline's on the same days. Below 1 is better.")
    for (claim,), rulings in claims.group_by("claim", maintain_order=True):
        say(f"\nClaim: {claim}")
        for protocol, holds, evidence in rulings.select("protocol", "holds", "evidence").rows():
            say(f"  {PROTOCOLS[protocol]}: {VERDICTS[holds]}. {evidence}")


def _picked_by(order: dict[str, object]) -> str:
    pickers = {"chosen": "AIC", "published": "the study"}
    return " and ".join(name for column, name in pickers.items() if order[column])


def _figure(figure: "Figure") -> str:
    from stockcast_dagster.report.studies import number

    if figure.value is None:
        return ""
    spread = "" if figure.low is None else f" ({number(figure.low)} to {number(figure.high)})"
    return number(figure.value) + spread
