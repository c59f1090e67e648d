"""One ticker and period, from bars to scores. The assets and the library both call this."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import CancelledError, Executor, Future
from dataclasses import dataclass, field
from typing import Any, Protocol

import polars as pl

from stockcast_dagster.errors import Skip
from stockcast_dagster.evaluation.risk import Risk
from stockcast_dagster.evaluation.scoring import Scores, score_partition
from stockcast_dagster.evaluation.study import Cell, Partition, Study
from stockcast_dagster.evaluation.tasks import Outcome, run_model, run_risk
from stockcast_dagster.models.arrays import pack
from stockcast_dagster.models.bars import Bars, Floats
from stockcast_dagster.models.ensemble import combine
from stockcast_dagster.models.registry import ENSEMBLE, is_builtin
from stockcast_dagster.models.stationarity import stationarity
from stockcast_dagster.periods import Split
from stockcast_dagster.schemas import validate_period_prices
from stockcast_dagster.settings import Target

VOLATILITY = "volatility"
STATIONARITY = "stationarity"


class Fits(Protocol):
    """Stored fits by fingerprint. A dict will do."""

    def get(self, fingerprint: str, /) -> bytes | None: ...

    def __setitem__(self, fingerprint: str, data: bytes, /) -> None: ...


@dataclass
class Result:
    """All that is known of a partition after a run."""

    partition: Partition
    checks: dict[str, str | None]
    outcomes: dict[Cell, Outcome] = field(default_factory=dict)
    stages: dict[str, Outcome] = field(default_factory=dict)
    """Work besides the cells that was skipped or failed, by name."""
    stationarity: list[dict[str, Any]] = field(default_factory=list)
    risk: Risk | None = None
    scores: Scores | None = None

    @property
    def valid(self) -> bool:
        return not any(self.checks.values())

    def reasons(self, status: str) -> list[tuple[str, str, str]]:
        """Model, target and reason for what was `skipped` or `failed`, once for all horizons."""
        ended = [(cell.model, cell.target, each) for cell, each in self.outcomes.items()]
        ended += [(name, "close", each) for name, each in self.stages.items()]
        found: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for model, target, outcome in ended:
            if outcome.status == status:
                found[model, target][outcome.reason or ""] = None
        return [(*key, "; ".join(reasons)) for key, reasons in found.items()]

    def frames(self) -> dict[str, pl.DataFrame]:
        """Its rows of the public tables, by table, less the columns ticker and period."""
        frames = {
            table: pl.DataFrame(self.reasons(status), ["model", "target", "reason"], orient="row")
            for table, status in (("skipped", "skipped"), ("failures", "failed"))
        }
        frames["stationarity"] = pl.DataFrame(self.stationarity)
        if self.valid:
            frames["period_prices"] = self.partition.frame
        if self.risk:
            frames |= {"risk_forecasts": self.risk.forecasts, "risk_metrics": self.risk.metrics}
        if self.scores:
            frames |= {"forecasts": self.scores.forecasts, "metrics": self.scores.metrics}
        return frames


def evaluate_partition(
    study: Study,
    partition: Partition,
    cells: Sequence[Cell],
    executor: Executor,
    fits: Fits,
    retrain: Collection[str] = (),
) -> Result:
    """Validate, fit or roll forward each of `cells`, add intervals and score.

    A fit is reused from `fits` unless its fingerprint is in `retrain`. What fails, fails alone:
    its reason is in the result.
    """
    result = Result(partition, validate_period_prices(partition.frame))
    split = partition.split
    if not result.valid:
        problems = "; ".join(problem for problem in result.checks.values() if problem)
        result.outcomes = dict.fromkeys(cells, Outcome("failed", f"invalid prices: {problems}"))
        return result
    if isinstance(split, Skip):
        result.outcomes = dict.fromkeys(cells, Outcome.of(split))
        return result

    def stored(fingerprint: str) -> bytes | None:
        return None if fingerprint in retrain else fits.get(fingerprint)

    bars = Bars.from_frame(partition.frame)
    groups: dict[tuple[str, Target], dict[int, bytes | None]] = defaultdict(dict)
    for cell in cells:
        if cell.model != ENSEMBLE:
            groups[cell.model, cell.target][cell.horizon] = stored(partition.fingerprints[cell])
    seed = study.settings.seed
    running = {
        (name, target): executor.submit(
            run_model, study.models[name], bars, split, target, seed, horizons, is_builtin(name)
        )
        for (name, target), horizons in groups.items()
    }
    risk = executor.submit(run_risk, bars, split, stored(partition.risk_fingerprint))
    tests = executor.submit(stationarity, bars.close)

    def record(cell: Cell, outcome: Outcome) -> None:
        result.outcomes[cell] = outcome
        if outcome.new_fit is not None:
            fits[partition.fingerprints[cell]] = outcome.new_fit

    for key, future in running.items():
        error = _error(future)
        ended = dict.fromkeys(groups[key], Outcome.of(error)) if error else future.result()
        for horizon, outcome in ended.items():
            record(Cell(*key, horizon), outcome)
    for cell in cells:
        if cell.model == ENSEMBLE:
            record(
                cell, _ensemble(result, study.members(cell), stored(partition.fingerprints[cell]))
            )
    if _succeeded(tests, STATIONARITY, result):
        result.stationarity = tests.result()
    if _succeeded(risk, VOLATILITY, result):
        result.risk, new_fit = risk.result()
        result.stages |= {k: Outcome("skipped", why) for k, why in result.risk.skipped.items()}
        if new_fit is not None:
            fits[partition.risk_fingerprint] = new_fit
    _score(result, bars, split, executor)
    return result


def _error(future: Future[Any]) -> BaseException | None:
    """A task that an interruption cancelled must not keep the others' fits from being stored."""
    try:
        return future.exception()
    except CancelledError as cancelled:
        return cancelled


def _succeeded(future: Future[Any], stage: str, result: Result) -> bool:
    if error := _error(future):
        result.stages[stage] = Outcome.of(error)
    return error is None


def _ensemble(result: Result, members: list[Cell], stored: bytes | None) -> Outcome:
    outcomes = {member: result.outcomes[member] for member in members}
    if failed := [member.model for member, each in outcomes.items() if each.status == "failed"]:
        return Outcome("failed", f"a member failed: {', '.join(failed)}")
    used = {member: each.points for member, each in outcomes.items() if each.points is not None}
    try:
        points = combine(list(used.values()))
    except Skip as skip:
        return Outcome.of(skip)
    data = pack({member.model: result.partition.fingerprints[member] for member in used})
    return Outcome(
        "done",
        points=points,
        spec=f"median of {len(used)}",
        params={"members": [member.model for member in used]},
        training_rows=max(outcomes[member].training_rows or 0 for member in used),
        fit_seconds=0.0,
        new_fit=None if data == stored else data,
    )


def _score(result: Result, bars: Bars, split: Split, executor: Executor) -> None:
    done = {cell: each.points for cell, each in result.outcomes.items() if each.points is not None}
    points: dict[tuple[str, str, int], Floats] = dict(done.items())
    if not points:
        return
    scores = executor.submit(score_partition, bars, split, points, result.risk)
    if error := scores.exception():
        result.outcomes |= dict.fromkeys(done, Outcome.of(error))
    else:
        result.scores = scores.result()
