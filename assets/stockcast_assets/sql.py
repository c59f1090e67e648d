"""The SQL models as assets, and the SQL tests as their checks."""

from collections.abc import Collection, Sequence

import dagster as dg

from stockcast_assets.stages import model_key
from stockcast_dagster.evaluation.study import Study
from stockcast_dagster.warehouse.sql_models import SqlModel, SqlTestResult

# Tables that are written along with an asset of another name.
WRITTEN_WITH = {
    "price_revisions": "raw_prices",
    "price_issues": "prices",
    "ticker_status": "prices",
    "risk_metrics": "risk_forecasts",
    "skipped": "metrics",
    "failures": "metrics",
}
GROUPS = {"staging": "staging", "marts": "marts", "user": "your_sql"}


def view_specs(
    models: Sequence[SqlModel], study: Study, tables: Collection[dg.AssetKey]
) -> list[dg.AssetSpec]:
    """One spec per view, in dependency order. `tables` are the assets that a view can read."""
    known = set(tables)
    specs = []
    for model in models:
        if model.is_test or not model.name.isidentifier():
            continue
        read = [key for name in model.reads for key in _assets_behind(name, study) if key in known]
        spec = dg.AssetSpec(
            model.name,
            deps=list(dict.fromkeys(read)),
            description=model.description or f"Defined in {model.name}.sql.",
            group_name=GROUPS[model.layer],
            kinds={"sql", "duckdb"},
            metadata={"query": dg.MetadataValue.md(f"````sql\n{model.query}\n````")},
            skippable=True,
        )
        known.add(spec.key)
        specs.append(spec)
    return specs


def check_specs(
    models: Sequence[SqlModel], own: Collection[dg.AssetKey]
) -> list[dg.AssetCheckSpec]:
    """A test of a relation that is not among `own`, the same step's assets, goes to `leaderboard`.

    A check of a partitioned asset would run only with that asset's partitions.
    """
    return [
        dg.AssetCheckSpec(
            model.name,
            asset=key if (key := dg.AssetKey(model.subject or "")) in own else "leaderboard",
            description=model.description,
        )
        for model in models
        if model.is_test and model.name.isidentifier()
    ]


def check_result(key: dg.AssetCheckKey, test: SqlTestResult) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        asset_key=key.asset_key,
        check_name=key.name,
        passed=test.passed,
        severity=dg.AssetCheckSeverity.WARN if test.warn_only else dg.AssetCheckSeverity.ERROR,
        metadata={"offending_rows": test.offending, "detail": test.error or test.example},
    )


def _assets_behind(relation: str, study: Study) -> list[dg.AssetKey]:
    if relation == "models":
        return [model_key(name) for name in study.names]
    if relation == "arima_search":
        return [model_key("arima")]
    return [dg.AssetKey(WRITTEN_WITH.get(relation, relation))]
