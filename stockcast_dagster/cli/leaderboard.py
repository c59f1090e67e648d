"""The short leaderboard that a run ends with. It fits a screen however many tickers there are."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import median
from typing import Any, NamedTuple

from stockcast_dagster.cli.common import print_table, say
from stockcast_dagster.home import Home

MOST_TICKERS = 8
MOST_PERIODS = 6
MOST_NAMES = 3


class Cell(NamedTuple):
    """A row of `leaderboard`."""

    ticker: str
    period: str
    model: str
    target: str
    horizon: int
    relative_rmse: float | None
    relative_rmse_low: float | None
    relative_rmse_high: float | None
    n: int
    verdict: str
    flagged_bars: int


CELLS = f"""
SELECT {", ".join(Cell._fields)} FROM leaderboard
ORDER BY target, horizon, ticker, n DESC, period, relative_rmse, model
"""
POOLED = """
SELECT period, model, target, horizon, verdict, n, tickers FROM model_summary
WHERE verdict NOT IN ('baseline', 'too_few') ORDER BY n DESC, period, median_relative_rmse, model
"""


def print_leaderboard(
    home: Home, tickers: Sequence[str] = (), periods: Sequence[str] = (), models: Sequence[str] = ()
) -> None:
    """Print the selected scores and their verdicts in words. An empty selection means all."""
    from stockcast_dagster.warehouse.reading import read_published

    with read_published(home) as published:
        everything, pooled = map(Cell._make, published.rows(CELLS)), published.rows(POOLED)
    cells = [
        cell
        for cell in everything
        if (not tickers or cell.ticker in tickers)
        and (not periods or cell.period in periods)
        and (not models or cell.model in models or cell.verdict == "baseline")
    ]
    if not cells:
        say("No model has been scored. The tables skipped and failures give the reasons.")
        return
    first, *others = _grouped(cells, lambda cell: (cell.target, cell.horizon))
    any_model = "any selected model" if models else "any model"
    _print_medians(first)
    say()
    by_ticker = _grouped(first, lambda cell: cell.ticker)
    lines = _ticker_lines(by_ticker, any_model)
    if not tickers:
        lines += _pooled_lines(first, pooled, any_model)
    lines += [f"{_task(task[0]).capitalize()}: {_tally(task)}." for task in others[:MOST_TICKERS]]
    if flagged := list(dict.fromkeys(cell.ticker for cell in cells if cell.flagged_bars)):
        lines.append(f"Flagged bars count in the scores of {_some(flagged)}: see stockcast status.")
    say("\n".join([*lines, 'Every score: stockcast sql "from leaderboard"']))


def _print_medians(cells: list[Cell]) -> None:
    """Models down, best first, and periods across, longest first."""
    count = len({cell.ticker for cell in cells})
    by_period = sorted(_grouped(cells, lambda c: c.period), key=lambda g: -max(c.n for c in g))
    periods = [group[0].period for group in by_period[:MOST_PERIODS]]
    groups = {(g[0].model, g[0].period): g for g in _grouped(cells, lambda c: (c.model, c.period))}
    models = sorted(
        {cell.model for cell in cells},
        key=lambda model: (_median(groups.get((model, periods[0]), [])) or float("inf"), model),
    )
    rows = [[model, *(_entry(groups.get((model, p), [])) for p in periods)] for model in models]
    scope = f"median of {count} tickers" if count > 1 else cells[0].ticker
    say(f"relative_rmse for {_task(cells[0])}, {scope}. Below 1 is better than")
    say(f"{_baseline(cells[0])}; +N and -N count the tickers that beat it or lose beyond chance.")
    say()
    print_table(["model", *periods], rows)
    if hidden := [group[0].period for group in by_period[MOST_PERIODS:]]:
        say(f"Not shown: {_some(hidden)}.")


def _entry(cells: list[Cell]) -> str:
    middle = _median(cells)
    verdicts = [cell.verdict for cell in cells]
    counts = {"+": verdicts.count("beats_baseline"), "-": verdicts.count("worse")}
    marks = [f"{sign}{count}" for sign, count in counts.items() if count]
    return "" if middle is None else " ".join([f"{middle:.4f}", *marks])


def _ticker_lines(by_ticker: list[list[Cell]], any_model: str) -> list[str]:
    if len(by_ticker) <= MOST_TICKERS:
        return [f"{cells[0].ticker}: {_verdict(cells, any_model)}." for cells in by_ticker]
    winners = sorted(filter(None, map(_winners, by_ticker)), key=lambda w: w[0].relative_rmse or 0)
    lines = [f"{cells[0].ticker}: {_verdict(cells, any_model)}." for cells in winners[:5]]
    return [f"Ticker by ticker, {_tally([c for cells in by_ticker for c in cells])}.", *lines]


def _verdict(cells: list[Cell], any_model: str) -> str:
    """One ticker's verdict. Its cells come longest test first, and best model first in each."""
    baseline = _baseline(cells[0])
    if winners := _winners(cells):
        best = winners[0]
        more = f"; {_count(len(winners) - 1, 'more win')}" if len(winners) > 1 else ""
        return (
            f"{best.model} beats {baseline} over {best.n:,} days of {best.period} "
            f"({best.relative_rmse:.3f}, 95% interval {best.relative_rmse_low:.3f} to "
            f"{best.relative_rmse_high:.3f}){more}"
        )
    contenders = [cell for cell in cells if cell.verdict != "baseline"]
    if not contenders:
        return "only baselines were scored"
    if contenders[0].verdict == "too_few":
        return f"too few test days ({contenders[0].n}) for a verdict"
    if all(cell.relative_rmse is None for cell in contenders):
        return f"no verdict, since {baseline} has no error to compare with"
    return f"no evidence in {contenders[0].n:,} days that {any_model} beats {baseline}"


def _tally(cells: list[Cell]) -> str:
    tested = [cell for cell in cells if cell.verdict not in ("baseline", "too_few")]
    if not tested:
        only_baselines = all(cell.verdict == "baseline" for cell in cells)
        return "only baselines were scored" if only_baselines else "too few test days for a verdict"
    among = _count(len({cell.ticker for cell in tested}), "ticker")
    if winning := {cell.ticker for cell in _winners(cells)}:
        return f"a model beats {_baseline(cells[0])} on {len(winning)} of {among} tested"
    days = f"up to {max(cell.n for cell in tested):,} days"
    return f"no evidence on {among}, in {days}, that a model beats {_baseline(cells[0])}"


def _pooled_lines(cells: list[Cell], pooled: list[tuple[Any, ...]], any_model: str) -> list[str]:
    shown = {(cell.period, cell.model, cell.target, cell.horizon) for cell in cells}
    tests = [row for row in pooled if row[:4] in shown and row[-1] > 1]
    if not tests:
        return []
    baseline = _baseline(cells[0])
    if wins := [f"{row[1]} in {row[0]}" for row in tests if row[4] == "beats_baseline"]:
        return [f"All tickers pooled: {baseline} is beaten by {_some(wins)}."]
    days = tests[0][5]
    return [f"All tickers pooled: no evidence in {days:,} days that {any_model} beats {baseline}."]


def _winners(cells: list[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell.verdict == "beats_baseline"]


def _median(cells: list[Cell]) -> float | None:
    known = [cell.relative_rmse for cell in cells if cell.relative_rmse is not None]
    return median(known) if known else None


def _task(cell: Cell) -> str:
    ahead = f"the {cell.target} {cell.horizon} sessions ahead"
    return f"the next {cell.target}" if cell.horizon == 1 else ahead


def _baseline(cell: Cell) -> str:
    return f"the {'naive' if cell.target == 'close' else 'close-anchored'} forecast"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else ""
    return ", ".join(names[:MOST_NAMES]) + more


def _grouped(cells: Iterable[Cell], key: Callable[[Cell], Any]) -> list[list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
    return list(groups.values())
