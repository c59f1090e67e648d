"""Runs the partitioned assets, and reports each partition to Dagster as it is stored."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as CheckTarget,
)
from dagster._core.events import AssetMaterializationPlannedData

from stockcast_assets.prices import load
from stockcast_assets.stages import Stage
from stockcast_dagster.orchestration.loading import stored_tickers
from stockcast_dagster.orchestration.partitions import PARTITIONS, parse_key, partition_key
from stockcast_dagster.orchestration.publishing import sql_notices
from stockcast_dagster.orchestration.resources import Workspace
from stockcast_dagster.orchestration.runner import Request, Update
from stockcast_dagster.orchestration.selection import Force, known
from stockcast_dagster.schemas import CHECKS

CHECKED = dg.AssetKey("period_prices")
NEED_EVERY_MODEL = {dg.AssetKey("forecasts"), dg.AssetKey("metrics")}
PARTITIONS_PER_RUN = 500


def partitioned_assets(stages: Sequence[Stage]) -> dg.AssetsDefinition:
    @dg.multi_asset(
        specs=[stage.spec.replace_attributes(partitions_def=PARTITIONS) for stage in stages],
        check_specs=[
            dg.AssetCheckSpec(name, asset=CHECKED, description=text, partitions_def=PARTITIONS)
            for name, text in CHECKS.items()
        ],
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.multi_run(PARTITIONS_PER_RUN),
    )
    def train_and_score(
        context: dg.AssetExecutionContext, config: Force, workspace: dg.ResourceParam[Workspace]
    ) -> Iterator[Any]:
        """Builds each partition's stale inputs, scores it and publishes."""
        selected = context.selected_asset_keys
        models = [stage.model for stage in stages if stage.model and stage.spec.key in selected]
        keys = [parse_key(key) for key in context.partition_keys]
        with workspace.step():
            load(context, workspace, fetch=False)
            known("ticker", {key.ticker for key in keys}, stored_tickers(workspace.warehouse))
            known("period", {key.period for key in keys}, workspace.settings.periods)
            request = Request(
                keys, None if selected & NEED_EVERY_MODEL else models, True, config.force
            )
            for update in workspace.update(request):
                yield from partition_events(context, stages, update)
            for notice in sql_notices(workspace.publish()):
                workspace.progress.say(notice)
        workspace.raise_failures()

    return train_and_score


def partition_events(
    context: dg.AssetExecutionContext, stages: Sequence[Stage], update: Update
) -> Iterator[dg.AssetMaterialization | dg.AssetCheckEvaluation]:
    """An event for each asset that changed or was selected. A model that only rolled has none."""
    partition = partition_key(update.key)
    ran = {cell.model for cell in update.result.outcomes}
    for stage in stages:
        selected = stage.spec.key in context.selected_asset_keys
        if stage.model and stage.model not in (ran if selected else update.changed_models):
            continue
        if (metadata := stage.show(update.result)) is not None:
            yield dg.AssetMaterialization(stage.spec.key, metadata=metadata, partition=partition)
        elif not selected:
            _plan(context, stage.spec.key, partition)
    checked = _latest(context, partition)
    for name, problem in update.result.checks.items():
        yield dg.AssetCheckEvaluation(
            CHECKED,
            name,
            passed=problem is None,
            target_materialization_data=checked,
            description=problem,
            partition=partition,
        )


def _latest(context: dg.AssetExecutionContext, partition: str) -> CheckTarget | None:
    """The UI shows a partition's check only if it names the partition's latest materialization."""
    wanted = dg.AssetRecordsFilter(CHECKED, asset_partitions=[partition])
    for record in context.instance.fetch_materializations(wanted, limit=1).records:
        return CheckTarget(
            storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
        )
    return None


def _plan(context: dg.AssetExecutionContext, asset: dg.AssetKey, partition: str) -> None:
    """Dagster shows a partition as failed if a failed run planned it and did not materialize it."""
    event = dg.DagsterEvent.build_asset_materialization_planned_event(
        context.job_name, context.op_def.name, AssetMaterializationPlannedData(asset, partition)
    )
    context.instance.report_dagster_event(event, context.run.run_id)
