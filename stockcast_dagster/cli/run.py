"""`stockcast run`."""

from time import perf_counter
from typing import Annotated

import typer

from stockcast_dagster.cli.common import HomeOption, say, stop_gently, warn
from stockcast_dagster.home import Home

SHOWN_FAILURES = 10


def _names(flag: str, text: str) -> object:
    return typer.Option(
        flag, metavar="NAME", help=f"{text} Repeat it for more.", show_default=False
    )


def run(
    tickers: Annotated[list[str] | None, _names("--ticker", "Only this ticker.")] = None,
    periods: Annotated[list[str] | None, _names("--period", "Only this period.")] = None,
    models: Annotated[
        list[str] | None, _names("--model", "Train only this model and the baselines.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Train fresh models again too.")] = False,
    home: HomeOption = None,
) -> None:
    """Load new prices, train what is stale, score, publish and print the leaderboard.

    \b
    Examples:
      stockcast run
      stockcast run --ticker AAPL --period covid --model arima
    """
    started = perf_counter()
    from stockcast_dagster.orchestration.pool import collect_less_often

    collect_less_often()
    stop_gently()
    from stockcast_dagster.evaluation.study import Study
    from stockcast_dagster.orchestration.workers import head_start
    from stockcast_dagster.settings import load_settings

    place = Home(home)
    study = Study(load_settings(place))
    with head_start(study, models):
        # These load Dagster, which takes about as long as a worker's libraries.
        from stockcast_dagster.cli.jobs import execute
        from stockcast_dagster.cli.leaderboard import print_leaderboard
        from stockcast_dagster.orchestration.automation import REFRESH
        from stockcast_dagster.orchestration.selection import Selection, Tickers, expected_tickers

        selection = Selection(
            tickers=tickers or [], periods=periods or [], models=models or [], force=force
        )
        # A wrong name is refused before anything is loaded.
        expected = expected_tickers(place, study.settings, selection.only(), warn)
        request = selection.request(study, expected)
        first = Tickers(tickers=selection.tickers)
        progress = execute(
            place, REFRESH, {"load_and_clean": first, "update_and_publish": selection}
        )
    if place.published.exists():
        chosen = list(dict.fromkeys(key.period for key in request.keys)) if periods else []
        print_leaderboard(place, selection.only() or (), chosen, list(request.models or ()))
    say(
        f"\nTrained {progress.trained} models. {progress.updated} partitions updated and "
        f"{progress.fresh} already fresh, in {perf_counter() - started:.1f} s."
    )
    if failures := progress.failures:
        warn(f"\n{len(failures)} failed; the rest is published, and the next run tries again:")
        warn("\n".join(f"  {failure}" for failure in failures[:SHOWN_FAILURES]))
        if len(failures) > SHOWN_FAILURES:
            warn("  `stockcast status` lists them all.")
        raise typer.Exit(1)
