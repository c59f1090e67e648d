"""Brings all that derives from the partitions up to date, and publishes."""

import polars as pl

from stockcast_dagster.orchestration.live import update_live
from stockcast_dagster.settings import Settings
from stockcast_dagster.warehouse.pooled import update_pooled_tests
from stockcast_dagster.warehouse.sql_models import build_views, load_sql_models
from stockcast_dagster.warehouse.store import Warehouse

_SCORES_HASH = """
SELECT md5(string_agg(metrics::VARCHAR, '' ORDER BY ticker, period, model, target, horizon))
    AS scores
FROM metrics
"""


def build_whole_tables(warehouse: Warehouse, settings: Settings) -> dict[str, str]:
    """Update the live forecasts, pooled tests and views. Returns why each broken view failed."""
    update_live(warehouse, settings)
    scores = warehouse.frame(_SCORES_HASH)
    if not scores.equals(warehouse.frame("FROM internal.pooled")):
        with warehouse.transaction():
            update_pooled_tests(warehouse)
            warehouse.replace("internal.pooled", scores)
    used = {"cost_bps": float(settings.cost_bps), "live_period": settings.live_period}
    warehouse.replace("run_settings", pl.DataFrame([used]))
    return build_views(warehouse, load_sql_models(warehouse.home))


def publish(warehouse: Warehouse, settings: Settings) -> list[str]:
    """Publish whatever is committed. Returns notices for the user."""
    return sql_notices(build_whole_tables(warehouse, settings)) + warehouse.publish()


def sql_notices(broken: dict[str, str]) -> list[str]:
    return [f"The SQL model {name} failed: {reason}" for name, reason in broken.items()]
