"""Brings the SQL models up to date and publishes."""

import polars as pl

from stockcast_dagster.settings import Settings
from stockcast_dagster.warehouse.sql_models import SqlModel, build_views, load_sql_models
from stockcast_dagster.warehouse.store import Warehouse


def build_sql_models(
    warehouse: Warehouse, settings: Settings, models: list[SqlModel]
) -> dict[str, str]:
    """Create the views. Returns the reason for each one that failed."""
    warehouse.replace("run_settings", pl.DataFrame({"cost_bps": [float(settings.cost_bps)]}))
    return build_views(warehouse, models)


def publish(warehouse: Warehouse, settings: Settings) -> list[str]:
    """Publish after a change outside a run. Returns notices for the user."""
    broken = build_sql_models(warehouse, settings, load_sql_models(warehouse.home))
    notices = [f"The SQL model {name} failed: {reason}" for name, reason in broken.items()]
    return notices + warehouse.publish()
