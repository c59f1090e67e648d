"""Assembles the assets, checks, jobs, schedule and sensors of a home."""

import warnings

import dagster as dg

from stockcast_assets import studies
from stockcast_assets.partitioned import partitioned_assets
from stockcast_assets.prices import load_and_clean
from stockcast_assets.results import result_assets
from stockcast_assets.stages import stages
from stockcast_dagster.evaluation.study import Study
from stockcast_dagster.home import Home
from stockcast_dagster.orchestration.automation import LOAD, REFRESH, daily_schedule, sensors
from stockcast_dagster.orchestration.loading import check_ticker_settings
from stockcast_dagster.orchestration.progress import Progress
from stockcast_dagster.orchestration.resources import workspace_resource
from stockcast_dagster.settings import load_settings
from stockcast_dagster.warehouse.sql_models import load_sql_models

STUDY = "study"


def build_definitions(home: Home, progress: Progress | None = None) -> dg.Definitions:
    """The one graph behind the UI, the schedule and the commands. It opens no database."""
    # Partitioned checks are in preview, and the pin on Dagster's minor version allows for that.
    warnings.filterwarnings("ignore", category=dg.PreviewWarning)
    settings = load_settings(home)
    check_ticker_settings(settings, home)
    study = Study(settings)
    parts = stages(study)
    partitioned = partitioned_assets(parts)
    upstream = {*load_and_clean.keys, *partitioned.keys, *(table.key for table in studies.TABLES)}
    results = result_assets(study, parts, load_sql_models(home), upstream)
    jobs = [
        dg.define_asset_job(
            REFRESH,
            [load_and_clean, results],
            description="Loads new prices, redoes the partitions that are stale, and publishes.",
        ),
        dg.define_asset_job(
            STUDY, [partitioned], description="Trains and scores the chosen tickers and periods."
        ),
        dg.define_asset_job(LOAD, [load_and_clean], description="Loads and cleans prices."),
        *studies.JOBS,
    ]
    return dg.Definitions(
        assets=[load_and_clean, partitioned, results, *studies.ASSETS],
        jobs=jobs,
        schedules=[daily_schedule(settings.schedule)],
        sensors=sensors(home, settings.schedule),
        resources={"workspace": workspace_resource(home, progress)},
        # A process per step would cost seconds. The steps spread their own work over the cores.
        executor=dg.in_process_executor,
    )


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions(Home())
