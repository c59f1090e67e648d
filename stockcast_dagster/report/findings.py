"""What the results say across tickers, for one target and horizon."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from stockcast_dagster.report.results import Question, Results, Row, model_rank

CALM, CRASH = "pre_covid", "covid_crash"
STEADY = 1.01

_wins = pl.col("verdict") == "beats_baseline"
_loses = pl.col("verdict") == "worse"
_error = pl.col("relative_rmse")


@dataclass(frozen=True)
class Findings:
    question: Question
    tickers: int
    periods: list[Row]
    models: list[str]
    cells: dict[tuple[str, str], Row]
    """By model and period."""
    challengers: int
    """The results of models other than baselines."""
    tests: Row
    """Counts over the challengers' results that had enough days for a verdict."""
    winners: list[Row]
    pooled_winners: list[Row]
    steady: list[str]
    """The challengers whose median error is at most 1% above the baseline's in every period."""
    rivals: int
    """The challengers that have a median error."""
    weakest: Row | None
    calls: pl.DataFrame
    shift: dict[str, Any] | None


def summarise(results: Results, question: Question) -> Findings:
    scores = results.scores.filter(question=question.key)
    pooled = results.pooled.filter(question=question.key).rename({"verdict": "pooled"})
    cells = (
        scores.group_by("model", "period")
        .agg(
            _error.median(),
            wins=_wins.sum(),
            losses=_loses.sum(),
            tickers=pl.len(),
            is_baseline=(pl.col("verdict") == "baseline").all(),
            too_few=(pl.col("verdict") == "too_few").all(),
        )
        .join(pooled, on=["model", "period"], how="left")
        .sort(model_rank(), "model", "period")
    )
    periods = _periods(scores, question, results.periods)
    challengers = scores.filter(pl.col("verdict") != "baseline")
    rated = cells.filter(~pl.col("is_baseline"), _error.is_not_null())
    worst = rated.group_by("model", maintain_order=True).agg(_error.max(), pl.len())
    lagging = rated.filter(_error > STEADY).sort("relative_rmse", maintain_order=True)
    calls = results.coming.filter("is_call", question=question.key)
    return Findings(
        question=question,
        tickers=scores["ticker"].n_unique(),
        periods=periods,
        models=cells["model"].unique(maintain_order=True).to_list(),
        cells={(row["model"], row["period"]): row for row in cells.to_dicts()},
        challengers=len(challengers),
        tests=_tests(challengers.filter(pl.col("verdict") != "too_few")),
        winners=_winners(scores),
        pooled_winners=cells.filter(pl.col("tickers") > 1, pooled="beats_baseline").to_dicts(),
        steady=worst.filter(_error <= STEADY, len=len(periods))["model"].to_list(),
        rivals=len(worst),
        weakest=lagging.row(-1, named=True) if len(lagging) else None,
        calls=calls.sort(~_wins, "stale", "ticker", nulls_last=True),
        shift=_shift(scores, periods),
    )


def _periods(scores: pl.DataFrame, question: Question, order: list[str]) -> list[Row]:
    spans = scores.group_by("period").agg(
        pl.min("test_start"),
        pl.max("test_end"),
        fewest=pl.min("n"),
        most=pl.max("n"),
        miss=pl.col("mape").filter(model=question.baseline).median(),
    )
    return sorted(spans.to_dicts(), key=lambda row: order.index(row["period"]))


def _tests(judged: pl.DataFrame) -> Row:
    return judged.select(
        count=pl.len(),
        lower=(_error < 1).sum(),
        wins=_wins.sum(),
        losses=_loses.sum(),
        fewest=pl.min("n"),
        most=pl.max("n"),
    ).row(0, named=True)


def _winners(scores: pl.DataFrame) -> list[Row]:
    """Each model and period with a win, the most wins first."""
    return (
        scores.filter(_wins)
        .group_by("model", "period")
        .agg(_error.median(), tickers=pl.col("ticker").sort_by("relative_rmse", "ticker"))
        .sort(-pl.col("tickers").list.len().cast(pl.Int64), "relative_rmse", "model", "period")
        .to_dicts()
    )


def _shift(scores: pl.DataFrame, periods: list[Row]) -> dict[str, Any] | None:
    """Each model in a calm period and a wild one, on the tickers that it ran on in both."""
    known = {row["period"]: row for row in periods if row["miss"] is not None}
    if len(known) < 2:
        return None
    by_miss = sorted(known, key=lambda name: known[name]["miss"])
    calm, crash = (CALM, CRASH) if {CALM, CRASH} <= known.keys() else (by_miss[0], by_miss[-1])
    paired = scores.filter(period=calm).join(
        scores.filter(period=crash), on=["ticker", "model"], suffix="_crash"
    )
    if paired.is_empty():
        return None
    models = (
        paired.group_by("model")
        .agg(
            pl.median("relative_rmse", "relative_rmse_crash", "mape", "mape_crash"),
            pl.mean("coverage_95", "coverage_95_crash"),
        )
        .sort(model_rank(), "model")
    )
    return {
        "calm": known[calm],
        "crash": known[crash],
        "tickers": paired["ticker"].n_unique(),
        "models": models.to_dicts(),
    }
