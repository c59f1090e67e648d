"""The two published studies, rerun on demand. The daily refresh leaves them alone."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from stockcast_assets.tables import as_table, materialized, table_spec
from stockcast_dagster.ingest.files.options import ReadOptions
from stockcast_dagster.orchestration.publishing import sql_notices
from stockcast_dagster.orchestration.resources import Workspace
from stockcast_dagster.orchestration.workers import start_workers
from stockcast_dagster.studies import google, kse100
from stockcast_dagster.studies.comparison import edge
from stockcast_dagster.studies.protocol import WALK_FORWARD, Paper
from stockcast_dagster.studies.running import Plan, make_plan, reproduce
from stockcast_dagster.studies.storing import frames, store
from stockcast_dagster.warehouse.tables import studies

GOOGLE, KSE100 = "google_study", "kse100_study"
NEEDS_A_FILE = (
    "The KSE-100 study needs a file of the index's daily closes, which Stockcast does not bundle. "
    "Run `stockcast reproduce kse100 --prices FILE`, or open the Launchpad and set `prices` to "
    "the file's full path."
)

# Either study writes its own rows of each table, so no step owns one.
TABLES = [table_spec(table.name, "studies", [GOOGLE, KSE100]) for table in studies.TABLES]


class PriceFile(dg.Config):
    prices: str = Field("", description="The path of a file of the KSE-100's daily closes.")
    ticker: str | None = Field(None, description="Which ticker to read, if it has several.")
    date_format: str | None = Field(None, description="How dates are written, such as %d/%m/%Y.")
    decimal: str | None = Field(None, description="The decimal mark: . or ,")
    encoding: str | None = Field(None, description="Such as cp1252. Default: UTF-8.")
    columns: dict[str, str] = Field({}, description="Which column is a field: {close: Last}.")

    def plan(self) -> tuple[Plan, list[str]]:
        """The study's periods in this file, and notes on how it was read."""
        options = ReadOptions(
            self.ticker, self.date_format, self.decimal, self.encoding, self.columns
        )
        bars, notes = kse100.prices(Path(self.prices).expanduser(), options)
        return make_plan(kse100.PAPER, bars), notes


def job_name(study: str) -> str:
    return f"reproduce_{study}"


def _presented(paper: Paper) -> dict[str, Any]:
    return {
        "group_name": "studies",
        "kinds": {"scikit-learn", "keras", "duckdb"},
        "metadata": {"citation": paper.citation, "target": paper.target},
    }


@dg.asset(name=GOOGLE, **_presented(google.PAPER))
def google_study(workspace: dg.ResourceParam[Workspace]) -> Iterator[Any]:
    """Trees and an LSTM on Google's daily High, as published and under the default protocol."""
    with workspace.step():
        yield from _reproduce(workspace, make_plan(google.PAPER, google.prices()))


@dg.asset(name=KSE100, **_presented(kse100.PAPER))
def kse100_study(
    context: dg.AssetExecutionContext, config: PriceFile, workspace: dg.ResourceParam[Workspace]
) -> Iterator[Any]:
    """ARIMA, forests and networks on the KSE-100, as published and under the default protocol.

    It needs a price file: set `prices` in the Launchpad, or run `stockcast reproduce kse100`.
    """
    if not config.prices:
        if len(context.job_def.nodes) == 1:
            raise dg.Failure(NEEDS_A_FILE, allow_retries=False)
        # "Materialize all" has no file to give, and that is no reason for its run to fail.
        context.log.warning(NEEDS_A_FILE)
        yield dg.MaterializeResult(metadata={"skipped": NEEDS_A_FILE})
        return
    with workspace.step():
        plan, notes = config.plan()
        for note in notes:
            workspace.progress.say(note)
        yield from _reproduce(workspace, plan)


def _reproduce(workspace: Workspace, plan: Plan) -> Iterator[Any]:
    from stockcast_dagster.report.page import write_report
    from stockcast_dagster.report.studies import write_study

    home, settings, say = workspace.home, workspace.settings, workspace.progress.say
    warehouse = workspace.warehouse
    say("Fitting the study's models under both protocols.")
    with start_workers(settings) as workers:
        reproduction = reproduce(plan, workers.executor)
    tables = frames(reproduction)
    store(warehouse, plan.paper.name, tables)
    for notice in sql_notices(workspace.publish()):
        say(notice)
    page = write_study(home, reproduction)
    write_report(warehouse.connection, home)
    for table in materialized(workspace, tables):
        yield dg.AssetMaterialization(table.asset_key or "", metadata=table.metadata)
    claims = tables["reproduction_claims"].to_dicts()
    periods = tables["reproduction_periods"].select("period", "bars", "test_bars", "note")
    yield dg.MaterializeResult(
        metadata={
            "page": dg.MetadataValue.path(page),
            "claims": as_table(claims),
            "periods": as_table(periods.to_dicts()),
            **{
                f"walk forward in {period}": edge(plan.paper, tables["reproductions"], period)
                for period in reproduction.trials[WALK_FORWARD]
            },
        }
    )


ASSETS = [google_study, kse100_study, *TABLES]
JOBS = [
    dg.define_asset_job(job_name(paper.name), [asset], description=f"Reruns: {paper.citation}")
    for paper, asset in ((google.PAPER, google_study), (kse100.PAPER, kse100_study))
]
