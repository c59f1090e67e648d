"""Writes a reproduced study's page."""

from pathlib import Path

from stockcast_dagster.home import Home
from stockcast_dagster.models.baselines import baseline_for
from stockcast_dagster.report import studies_charts
from stockcast_dagster.report.formats import fixed
from stockcast_dagster.report.shell import render, save, study_page
from stockcast_dagster.studies.comparison import edge, side_by_side
from stockcast_dagster.studies.protocol import PROTOCOLS, PUBLISHED, WALK_FORWARD
from stockcast_dagster.studies.running import Reproduction
from stockcast_dagster.studies.storing import arima_orders, frames


def number(value: float | None) -> str:
    """An error or a ratio, to about four digits."""
    size = abs(value or 0)
    return fixed(value, 0 if size >= 1000 else 1 if size >= 100 else 3 if size >= 0.1 else 4)


def write_study(home: Home, reproduction: Reproduction) -> Path:
    paper, trials = reproduction.plan.paper, reproduction.trials
    figures = frames(reproduction)["reproductions"]
    html = render(
        f"study_{paper.name}.html",
        paper=paper,
        plan=reproduction.plan,
        baseline=baseline_for(paper.target),
        protocols=PROTOCOLS,
        trials=trials,
        findings=reproduction.findings(),
        edges={period: edge(paper, figures, period) for period in trials[WALK_FORWARD]},
        tables=side_by_side(paper, figures),
        published=trials[PUBLISHED],
        arima_orders=arima_orders,
        draw=studies_charts,
        number=number,
    )
    return save(study_page(home, paper.name), html)
