"""A reproduction as rows of its tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from stockcast_dagster.studies.protocol import PUBLISHED, Result, Trial
from stockcast_dagster.studies.running import Reproduction
from stockcast_dagster.warehouse.store import Warehouse

Row = dict[str, Any]


def store(warehouse: Warehouse, study: str, tables: Mapping[str, pl.DataFrame]) -> None:
    """Replace the study's rows, all in one transaction."""
    with warehouse.transaction():
        for table, frame in tables.items():
            warehouse.execute(f"DELETE FROM {table} WHERE study = ?", [study])
            if not frame.is_empty():
                warehouse.insert(table, frame.with_columns(study=pl.lit(study)))


def frames(reproduction: Reproduction) -> dict[str, pl.DataFrame]:
    """By table, less the column study."""
    rows = {
        "reproductions": _figures(reproduction),
        "reproduction_claims": (
            {"claim": claim, "protocol": protocol, **finding._asdict()}
            for claim, findings in reproduction.findings().items()
            for protocol, finding in findings.items()
        ),
        "reproduction_periods": _periods(reproduction),
        "reproduction_arima": (
            {"protocol": protocol, "period": period, **row}
            for protocol, trials in reproduction.trials.items()
            for period, trial in trials.items()
            for row in arima_orders(trial)
        ),
    }
    tables = {name: pl.DataFrame(list(r), infer_schema_length=None) for name, r in rows.items()}
    return tables | {"reproduction_forecasts": pl.concat(_forecasts(reproduction))}


def arima_orders(trial: Trial) -> list[Row]:
    """The grid, with the residuals' tests for the orders that forecast."""
    fits = [result.typical.details for result in trial.results.values()]
    # Where an order was fitted twice, the first fit is that of the model `arima`.
    checked = {tuple(fit["order"]): fit for fit in reversed(fits) if "order" in fit}
    rows = []
    for row in (row for fit in fits for row in fit.get("search", [])):
        order = row["p"], row["d"], row["q"]
        rows.append(
            {name: value for name, value in row.items() if name != "params"}
            | {"published": order == trial.sample.window.arima_order}
            | {name: checked.get(order, {}).get(name) for name in ("ljung_box_p", "jarque_bera_p")}
        )
    return rows


def _results(reproduction: Reproduction) -> Iterator[tuple[dict[str, str], Trial, Result]]:
    for protocol, trials in reproduction.trials.items():
        for period, trial in trials.items():
            for model, result in trial.results.items():
                yield {"protocol": protocol, "period": period, "model": model}, trial, result


def _figures(reproduction: Reproduction) -> Iterator[Row]:
    for key, _, result in _results(reproduction):
        published = reproduction.plan.paper.figures.get((key["period"], key["model"]), {})
        for measure in result.typical.measures:
            low, high = result.extremes(measure)
            yield {
                **key,
                "measure": measure,
                "published": published.get(measure),
                "reproduced": result.median(measure),
                "reproduced_low": low,
                "reproduced_high": high,
                "spec": result.typical.spec,
            }


def _periods(reproduction: Reproduction) -> Iterator[Row]:
    for period, sample in reproduction.plan.samples.items():
        dates, trial = sample.bars.date.tolist(), reproduction.trials[PUBLISHED].get(period)
        yield {
            "period": period,
            "first_date": min(dates, default=None),
            "last_date": max(dates, default=None),
            "bars": len(dates),
            "published_bars": sample.window.bars,
            "test_bars": sample.window.test_bars if trial else 0,
            "note": reproduction.plan.note(period),
            **{
                f"{series}_{figure}": test[figure]
                for series, test in (trial.unit_roots if trial else {}).items()
                for figure in ("statistic", "p_value")
            },
        }


def _forecasts(reproduction: Reproduction) -> Iterator[pl.DataFrame]:
    for key, trial, result in _results(reproduction):
        run, sample = result.typical, trial.sample
        days = {"date": sample.bars.date[run.rows], "actual": sample.prices[run.rows]}
        labels = {name: pl.lit(value) for name, value in key.items()}
        yield pl.DataFrame(days | {"forecast": run.forecast}).with_columns(**labels)
