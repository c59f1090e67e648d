"""The first stage: prices as delivered, and as cleaned."""

from collections.abc import Collection, Iterator
from typing import Any

import dagster as dg

from stockcast_assets.tables import materialized, table_spec
from stockcast_dagster.orchestration.loading import load_prices, price_checks, stored_tickers
from stockcast_dagster.orchestration.partitions import register_partitions
from stockcast_dagster.orchestration.resources import Workspace
from stockcast_dagster.orchestration.selection import Tickers

CHECKS = {
    "no_gaps": "No session of a ticker's calendar lacks a bar.",
    "no_data_issues": "Cleaning rejected, repaired and flagged nothing.",
    "fresh": "Each ticker has a bar for the last closed session of its calendar.",
}


def load(
    context: dg.AssetExecutionContext,
    workspace: Workspace,
    tickers: Collection[str] | None = None,
    fetch: bool = True,
) -> None:
    """Bring `prices` up to date, and Dagster's partitions with it."""
    # Bad settings are refused before anything is stored.
    settings = workspace.study.settings
    loaded = load_prices(workspace.warehouse, settings, tickers=tickers, fetch=fetch)
    for message in loaded.messages:
        workspace.progress.say(message)
    workspace.progress.failures += [f"{name}: {why}" for name, why in loaded.failures.items()]
    register_partitions(context.instance, stored_tickers(workspace.warehouse), settings.periods)


@dg.multi_asset(
    specs=[
        table_spec("raw_prices", "prices"),
        table_spec("prices", "prices", ["raw_prices"], ["polars"]),
    ],
    check_specs=[
        dg.AssetCheckSpec(name, asset="prices", description=text) for name, text in CHECKS.items()
    ],
    can_subset=True,
)
def load_and_clean(
    context: dg.AssetExecutionContext, config: Tickers, workspace: dg.ResourceParam[Workspace]
) -> Iterator[Any]:
    """Imports the inbox, fetches followed symbols and cleans what changed."""
    with workspace.step():
        load(context, workspace, config.only())
        last_step = len(context.job_def.nodes) == 1
        if last_step:
            workspace.publish()
        selected = {key.path[-1] for key in context.selected_asset_keys}
        yield from materialized(
            workspace, [name for name in ("raw_prices", "prices") if name in selected]
        )
        checked = {key.name for key in context.selected_asset_check_keys}
        for check in price_checks(workspace.warehouse):
            if check.name in checked:
                yield dg.AssetCheckResult(
                    check_name=check.name,
                    asset_key="prices",
                    passed=check.passed,
                    severity=dg.AssetCheckSeverity.WARN,
                    description=check.description,
                )
    # A ticker that failed must not stop the others, so the run's last step reports it.
    if last_step:
        workspace.raise_failures()
