"""The published figures beside ours, as the terminal, the pages and the UI show them."""

from __future__ import annotations

from typing import NamedTuple

import polars as pl

from stockcast_dagster.models.baselines import baseline_for
from stockcast_dagster.studies.claims import SIGNIFICANCE
from stockcast_dagster.studies.protocol import PUBLISHED, WALK_FORWARD, Paper


class Figure(NamedTuple):
    value: float | None = None
    low: float | None = None
    high: float | None = None


class Line(NamedTuple):
    measure: str
    model: str
    published: float | None
    as_published: Figure
    walk_forward: Figure


def side_by_side(paper: Paper, reproductions: pl.DataFrame) -> dict[str, list[Line]]:
    """The study's rows of `reproductions` by period: `relative_rmse`, then its own measures."""
    ours = {
        row[:4]: Figure(*row[4:])
        for row in reproductions.select(
            "period", "protocol", "model", "measure", "reproduced", "reproduced_low",
            "reproduced_high",
        ).iter_rows()
    }  # fmt: skip
    # A model comes before its variants, and the baselines last.
    families = list(paper.methods[WALK_FORWARD])
    models = sorted(
        set(reproductions["model"]), key=lambda m: (families.index(m.partition("(")[0]), m)
    )
    return {
        period: [
            Line(
                measure,
                model,
                paper.figures.get((period, model), {}).get(measure),
                ours.get((period, PUBLISHED, model, measure), Figure()),
                ours.get((period, WALK_FORWARD, model, measure), Figure()),
            )
            for measure in ("relative_rmse", *paper.measures)
            for model in models
        ]
        for period in paper.windows
        if period in reproductions["period"]
    }


def edge(paper: Paper, reproductions: pl.DataFrame, period: str) -> str:
    """Which models beat the baseline in a period's walk forward, by the leaderboard's rule."""
    from scipy.stats import false_discovery_control

    baseline = baseline_for(paper.target)
    scores = (
        reproductions.filter(protocol=WALK_FORWARD, period=period)
        # The variants of a model would only repeat its test.
        .filter(~pl.col("model").str.contains("(", literal=True))
        .pivot("measure", index="model", values="reproduced")
    )

    def found(p_value: str) -> str:
        tested = scores.drop_nulls(p_value)
        if len(tested):
            tested = tested.filter(false_discovery_control(tested[p_value]) <= SIGNIFICANCE)
        rows = tested.select("model", "relative_rmse").rows()
        return ", ".join(f"{model} (relative RMSE {ratio:.3f})" for model, ratio in rows)

    text = f"No evidence in {scores['n'][0]:,.0f} days that any model beats {baseline}."
    if better := found("p_value"):
        text = f"Better than {baseline}: {better}."
    if worse := found("p_value_worse"):
        text += f" Worse than {baseline}: {worse}."
    return text
