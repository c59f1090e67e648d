"""The last stage: live forecasts, SQL models and the report, over all partitions."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import dagster as dg

from stockcast_assets import sql
from stockcast_assets.partitioned import partition_events
from stockcast_assets.prices import load, load_and_clean
from stockcast_assets.stages import Stage
from stockcast_assets.tables import materialized, table_spec
from stockcast_dagster.errors import InputError, StorageError, describe
from stockcast_dagster.evaluation.study import Study
from stockcast_dagster.orchestration.instance import prune_runs
from stockcast_dagster.orchestration.loading import stored_tickers
from stockcast_dagster.orchestration.resources import Workspace
from stockcast_dagster.orchestration.selection import Selection
from stockcast_dagster.warehouse.sql_models import SqlModel, load_sql_models, run_sql_tests

TABLES = [
    table_spec("next_forecasts", "live", ["forecasts"]),
    table_spec("next_risk", "live", ["risk_forecasts"]),
    table_spec("issued_forecasts", "live", ["next_forecasts"]),
    table_spec("pooled_tests", "evaluation", ["forecasts"]),
]
REPORT = dg.AssetSpec(
    "report",
    deps=["leaderboard", "model_summary", "next_forecasts", "next_risk", "track_record"],
    description="report/index.html: what holds up where, whether it is real, and what comes next.",
    group_name="reports",
    kinds={"html"},
    skippable=True,
)


def result_assets(
    study: Study,
    stages: Sequence[Stage],
    models: Sequence[SqlModel],
    upstream: Collection[dg.AssetKey],
) -> dg.AssetsDefinition:
    views = sql.view_specs(models, study, {*upstream, *(spec.key for spec in TABLES)})
    relations = [spec.key for spec in (*TABLES, *views)]

    @dg.multi_asset(
        specs=[*TABLES, *views, REPORT],
        check_specs=sql.check_specs(models, relations),
        can_subset=True,
    )
    def update_and_publish(
        context: dg.AssetExecutionContext, config: Selection, workspace: dg.ResourceParam[Workspace]
    ) -> Iterator[Any]:
        """Redoes the partitions that are stale, builds what spans them all and publishes."""
        selected, failures = context.selected_asset_keys, workspace.progress.failures
        with workspace.step():
            if not context.job_def.has_node_named(load_and_clean.node_def.name):
                load(context, workspace, fetch=False)
            request = config.request(workspace.study, stored_tickers(workspace.warehouse))
            for update in workspace.update(request):
                yield from partition_events(context, stages, update)
            broken = workspace.publish()
            failures += [f"SQL model {name}: {reason}" for name, reason in broken.items()]
            built = [key.path[-1] for key in relations if key in selected]
            yield from materialized(workspace, [n for n in built if n not in broken])
            yield from _sql_tests(context, workspace)
            if REPORT.key in selected:
                try:
                    yield _report(workspace)
                except (InputError, StorageError, OSError) as error:
                    failures.append(f"The report: {describe(error)}")
            prune_runs(context.instance)
        workspace.raise_failures()

    return update_and_publish


def _sql_tests(
    context: dg.AssetExecutionContext, workspace: Workspace
) -> Iterator[dg.AssetCheckResult]:
    keys = {key.name: key for key in context.selected_asset_check_keys}
    for test in run_sql_tests(workspace.warehouse, load_sql_models(workspace.home)):
        if test.name in keys:
            yield sql.check_result(keys[test.name], test)
        if test.error:
            workspace.progress.failures.append(f"SQL test {test.name}: {test.error}")
        elif test.offending:
            found = f"SQL test {test.name}: {test.offending} rows offend, such as {test.example}"
            (workspace.progress.say if test.warn_only else workspace.progress.failures.append)(
                found
            )


def _report(workspace: Workspace) -> dg.MaterializeResult[None]:
    from stockcast_dagster.report.page import write_report

    home = workspace.home
    page = home.report / "index.html"
    if not page.exists() or page.stat().st_mtime <= home.published.stat().st_mtime:
        write_report(workspace.warehouse.connection, home)
    return dg.MaterializeResult(
        asset_key=REPORT.key, metadata={"path": dg.MetadataValue.path(page)}
    )
