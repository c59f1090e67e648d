"""Brings ticker x period partitions up to date, several at a time."""

from __future__ import annotations

from collections.abc import Collection, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from time import monotonic

from stockcast_dagster.evaluation.partition import Result, evaluate_partition
from stockcast_dagster.evaluation.study import Cell, Partition, Study, digest
from stockcast_dagster.evaluation.tasks import Outcome, warm_up
from stockcast_dagster.orchestration.loading import stored_tickers
from stockcast_dagster.orchestration.progress import Progress
from stockcast_dagster.orchestration.workers import start_workers
from stockcast_dagster.warehouse import partitions
from stockcast_dagster.warehouse.fitted import FittedFiles
from stockcast_dagster.warehouse.partitions import Key, Replacement, Stored
from stockcast_dagster.warehouse.store import Warehouse

MOST_IN_FLIGHT = 64
BATCH_SECONDS = 1.5


@dataclass(frozen=True)
class Request:
    keys: Sequence[Key]
    models: Collection[str] | None = None
    """The models to train if they are stale; without it, all. Other fresh ones are kept."""
    rescore: bool = False
    """Whether to score a partition again although it is fresh."""
    force: bool = False
    """Whether to train again although the fits are fresh."""


@dataclass(frozen=True)
class Update:
    """A partition whose new rows are committed."""

    key: Key
    result: Result
    changed_models: set[str]
    """Those that were trained, or whose skip or failure is new."""


@dataclass(frozen=True)
class _Job:
    key: Key
    partition: Partition
    cells: list[Cell]
    retrain: set[str]
    previous: Stored | None
    inputs: str | None


def update_partitions(
    warehouse: Warehouse, study: Study, request: Request, progress: Progress
) -> Generator[Update, None, None]:
    """Do what is stale, and yield each partition as it is stored. Closing it stops the workers."""
    fits = FittedFiles(warehouse.home)
    stored = partitions.read_stored(warehouse)
    tickers, periods = set(stored_tickers(warehouse)), study.settings.periods
    retired = [key for key in stored if key.ticker not in tickers or key.period not in periods]
    partitions.delete_partitions(warehouse, retired)
    progress.begin(len(request.keys))
    jobs = _stale(warehouse, study, request, stored, fits.fingerprints(), progress)
    if first := next(jobs, None):
        for batch in _evaluate(study, chain([first], jobs), fits):
            partitions.write_partitions(warehouse, [_replacement(*each) for each in batch])
            for job, result in batch:
                progress.advance(job.key, result)
                yield Update(job.key, result, _changed_models(job, result))
    if first or retired:
        stored = partitions.read_stored(warehouse)
    fits.keep_only({file for each in stored.values() for file in each.files()})


def _stale(
    warehouse: Warehouse,
    study: Study,
    request: Request,
    stored: dict[Key, Stored],
    files: set[str],
    progress: Progress,
) -> Iterator[_Job]:
    """Plan lazily, so that only the partitions in flight have their bars in memory."""
    versions = dict(warehouse.rows("SELECT ticker, version FROM internal.price_versions"))
    periods = study.settings.periods
    identities = {name: study.identity(period) for name, period in periods.items()}
    wanted = study.cells_for(request.models)
    still_fresh: dict[Key, str] = {}
    for ticker, keys in groupby(sorted(request.keys), lambda key: key.ticker):
        prices = None
        for key in keys:
            previous = stored.get(key)
            inputs = digest(versions.get(ticker), identities[key.period])
            may_skip = not (request.rescore or request.force)
            intact = previous if may_skip and previous and previous.files() <= files else None
            if intact and intact.inputs == inputs:
                progress.advance(key, None)
                continue
            if prices is None:
                prices = partitions.read_prices(warehouse, ticker)
            partition = study.partition(prices, periods[key.period])
            kept = _fresh_models(study, partition, previous) if previous else set()
            cells = study.cells_for({cell.model for cell in wanted} | kept)
            whole = inputs if len(cells) == len(study.cells) else None
            if intact and intact.state == partition.state(cells):
                still_fresh |= {key: whole} if whole else {}
                progress.advance(key, None)
                continue
            retrain = {partition.risk_fingerprint, *(partition.fingerprints[c] for c in wanted)}
            yield _Job(key, partition, cells, retrain if request.force else set(), previous, whole)
    partitions.mark_fresh(warehouse, still_fresh)


def _fresh_models(study: Study, partition: Partition, previous: Stored) -> set[str]:
    """Those with no cell that would need training."""
    fresh = {
        cell
        for cell, before in previous.cells.items()
        if before.outcome != "failed" and before.fingerprint == partition.fingerprints.get(cell)
    }
    return set(study.names) - {cell.model for cell in study.cells if cell not in fresh}


def _evaluate(
    study: Study, jobs: Iterator[_Job], fits: FittedFiles
) -> Iterator[list[tuple[_Job, Result]]]:
    """Yields finished jobs in batches, since a transaction costs much the same for one or many.

    Threads only wait for the workers. The database is used by the calling thread alone.
    """
    # The threads are left last: they end only once the workers have stopped.
    with ThreadPoolExecutor(MOST_IN_FLIGHT) as threads, start_workers(study.settings) as workers:
        for _ in range(min(workers.slots, len(study.cells))):
            workers.executor.submit(warm_up)
        in_flight = min(2 * workers.slots + workers.lead, MOST_IN_FLIGHT)
        running: dict[Future[Result], _Job] = {}
        batch: list[tuple[_Job, Result]] = []
        due = monotonic() + BATCH_SECONDS
        while True:
            for job in islice(jobs, in_flight - len(running)):
                arguments = (study, job.partition, job.cells, workers.executor, fits, job.retrain)
                running[threads.submit(evaluate_partition, *arguments)] = job
            # The last batches shrink, so that little is left to store when the workers finish.
            if batch and (len(batch) >= len(running) or monotonic() > due):
                yield batch
                batch, due = [], monotonic() + BATCH_SECONDS
            if not running:
                return
            done, _ = wait(running, BATCH_SECONDS, FIRST_COMPLETED)
            batch += [(running.pop(future), future.result()) for future in done]


def _changed_models(job: _Job, result: Result) -> set[str]:
    before = job.previous.cells if job.previous else {}
    return {
        cell.model
        for cell, outcome in result.outcomes.items()
        if outcome.new_fit is not None
        or cell not in before
        or before[cell][:2] != (job.partition.fingerprints[cell], outcome.status)
    }


def _replacement(job: _Job, result: Result) -> Replacement:
    # A failure of a model that this run did not select stays on record until it is tried again.
    untried = {
        cell: Outcome("failed", old.reason)
        for cell, old in (job.previous.cells if job.previous else {}).items()
        if cell not in result.outcomes
        and old[:2] == (job.partition.fingerprints.get(cell), "failed")
    }
    failed = result.reasons("failed")
    marks = (None, None) if failed else (job.inputs, job.partition.state(job.cells))
    recorded = replace(result, outcomes=result.outcomes | untried)
    return Replacement(job.key, recorded, job.previous, *marks)
