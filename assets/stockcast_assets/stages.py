"""The assets partitioned by ticker and period: each one's spec, and what it shows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import dagster as dg
import polars as pl

from stockcast_assets.tables import Metadata, as_table, table_spec
from stockcast_dagster.errors import Skip
from stockcast_dagster.evaluation.partition import STATIONARITY, VOLATILITY, Result
from stockcast_dagster.evaluation.study import Study
from stockcast_dagster.evaluation.tasks import Outcome
from stockcast_dagster.models import ensemble
from stockcast_dagster.models.registry import ENSEMBLE
from stockcast_dagster.report import figures

ROWS = "dagster/partition_row_count"


@dataclass(frozen=True)
class Stage:
    spec: dg.AssetSpec
    show: Callable[[Result], Metadata | None]
    """The metadata of a partition, or None if this asset failed for it."""
    model: str | None = None


def model_key(name: str) -> dg.AssetKey:
    return dg.AssetKey(["models", name])


def stages(study: Study) -> list[Stage]:
    """In the order in which they depend on each other."""
    models = [Stage(_model_spec(study, name), partial(_model, name), name) for name in study.names]
    gathered = [*(stage.spec.key for stage in models), dg.AssetKey("risk_forecasts")]
    return [
        Stage(table_spec("period_prices", "periods", ["prices"], ["pandera"]), _period_prices),
        Stage(table_spec("stationarity", "periods", ["period_prices"], ["statsmodels"]), _tests),
        *models,
        Stage(table_spec("risk_forecasts", "evaluation", ["period_prices"], ["scipy"]), _risk),
        Stage(table_spec("forecasts", "evaluation", gathered), _forecasts),
        Stage(table_spec("metrics", "evaluation", ["forecasts"]), _metrics),
    ]


def _model_spec(study: Study, name: str) -> dg.AssetSpec:
    if name == ENSEMBLE:
        deps = [model_key(member) for member in study.settings.models if member != ENSEMBLE]
        description, kind, version = ensemble.DESCRIPTION, "numpy", 1
    else:
        model, deps = study.models[name], [dg.AssetKey("period_prices")]
        description, kind, version = model.description(), model.library, model.version
    return dg.AssetSpec(
        model_key(name),
        deps=deps,
        description=description,
        group_name="models",
        kinds={kind.replace("-", "")},
        metadata={"version": version},
        skippable=True,
    )


def _unless_ended(result: Result, outcomes: list[Outcome]) -> Metadata | None:
    """None for a failure and the reason for a skip. Otherwise there is nothing to say yet."""
    if not result.valid or any(each.status == "failed" for each in outcomes):
        return None
    if isinstance(result.partition.split, Skip):
        return {"skipped": str(result.partition.split)}
    reasons = dict.fromkeys(each.reason or "" for each in outcomes if each.status == "skipped")
    return {"skipped": "; ".join(reasons)} if reasons else {}


def _stage(result: Result, name: str) -> Metadata | None:
    return _unless_ended(result, [result.stages[name]] if name in result.stages else [])


def _period_prices(result: Result) -> Metadata | None:
    frame = result.partition.frame
    metadata = _unless_ended(result, [])
    if metadata is None or frame.is_empty():
        return metadata
    return metadata | {
        ROWS: len(frame),
        "test_rows": int((frame["split"] == "test").sum()),
        "dates": f"{frame['date'][0]} to {frame['date'][-1]}",
        "figure": dg.MetadataValue.md(figures.prices_figure(frame)),
        "preview": _preview(frame),
    }


def _tests(result: Result) -> Metadata | None:
    if not result.stationarity:
        return _stage(result, STATIONARITY)
    return {ROWS: len(result.stationarity), "preview": as_table(result.stationarity)}


def _model(name: str, result: Result) -> Metadata | None:
    outcomes = {cell: each for cell, each in result.outcomes.items() if cell.model == name}
    metadata = _unless_ended(result, list(outcomes.values()))
    done = {cell: each for cell, each in outcomes.items() if each.status == "done"}
    if metadata is None or not done:
        return metadata
    first = next(iter(done.values()))
    metadata |= {
        "spec": first.spec,
        "training_rows": first.training_rows,
        "fit_seconds": round(sum(each.fit_seconds or 0 for each in done.values()), 3),
    }
    if len(done) > 1:
        metadata["fits"] = as_table([cell._asdict() | {"spec": done[cell].spec} for cell in done])
    if first.search:
        search = pl.DataFrame(first.search, infer_schema_length=None)
        metadata["figure"] = dg.MetadataValue.md(figures.aic_figure(search))
    return metadata


def _risk(result: Result) -> Metadata | None:
    if result.risk is None or result.risk.forecasts.is_empty():
        return _stage(result, VOLATILITY)
    forecasts = result.risk.forecasts
    shown = forecasts.filter(model=forecasts["model"][-1])
    return {
        ROWS: len(forecasts),
        "figure": dg.MetadataValue.md(figures.risk_figure(shown)),
        "risk_metrics": _preview(result.risk.metrics),
    }


def _without_scores(result: Result) -> Metadata | None:
    metadata = _unless_ended(result, list(result.outcomes.values()))
    return metadata if metadata != {} else {"skipped": "no day to test yet"}


def _forecasts(result: Result) -> Metadata | None:
    if result.scores is None or result.scores.forecasts.is_empty():
        return _without_scores(result)
    forecasts = result.scores.forecasts
    target, horizon = forecasts.select("target", "horizon").row(0)
    first = forecasts.filter(target=target, horizon=horizon)
    model = ENSEMBLE if ENSEMBLE in first["model"] else first["model"][0]
    figure = figures.forecast_figure(
        first.filter(model=model), f"{model}: {target}, {horizon} ahead"
    )
    return {ROWS: len(forecasts), "figure": dg.MetadataValue.md(figure), "preview": _preview(first)}


def _metrics(result: Result) -> Metadata | None:
    if result.scores is None or result.scores.metrics.is_empty():
        return _without_scores(result)
    metrics = result.scores.metrics
    measures = ["relative_rmse", "rmse", "coverage_95"]
    ranked = metrics.sort("target", "horizon", "relative_rmse", nulls_last=True)
    shown = ranked.select("model", "target", "horizon", *measures, "p_value", "n")
    target, horizon = metrics.select("target", "horizon").row(0)
    # Dagster plots numeric metadata over time.
    plotted = {
        f"{row['model']} {measure}": row[measure]
        for row in metrics.filter(target=target, horizon=horizon).iter_rows(named=True)
        for measure in measures
        if row[measure] is not None
    }
    return {ROWS: len(metrics), "scores": _preview(shown, len(shown)), **plotted}


def _preview(frame: pl.DataFrame, rows: int = 5) -> object:
    plain = frame.head(rows).with_columns(
        pl.col(pl.Date).cast(pl.String), pl.col(pl.Float64).fill_nan(None).round_sig_figs(6)
    )
    return as_table(plain.to_dicts())
