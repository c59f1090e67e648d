"""Where a run's tasks go: local processes, or a Dask cluster."""

import os
import sys
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any, NamedTuple

from platformdirs import user_cache_path

from stockcast_dagster.errors import InputError
from stockcast_dagster.evaluation.scoring import score_partition
from stockcast_dagster.evaluation.study import Study
from stockcast_dagster.evaluation.tasks import run_model, warm_up, warm_up_networks
from stockcast_dagster.models.contract import Model
from stockcast_dagster.orchestration.pool import LocalPool, usable_cores
from stockcast_dagster.settings import Settings

CONNECT_SECONDS = 10
# Enough partitions to keep the other workers busy while one compiles the networks.
LOCAL_LEAD = 20
VERSION = version("stockcast")


class Workers(NamedTuple):
    executor: Executor
    slots: int
    lead: int = 2
    """The partitions to keep in flight, besides two for each slot."""


_started: list[Workers] = []


@contextmanager
def start_workers(settings: Settings) -> Iterator[Workers]:
    """Leaving the block abandons the tasks that have not finished."""
    # A worker's next task passes through three threads here, and each would wait 5 ms for its turn.
    sys.setswitchinterval(0.0005)
    if settings.cluster:
        with _cluster(settings.cluster) as workers:
            yield workers
        return
    workers = _started.pop() if _started else _local(settings)
    with workers.executor:
        yield workers


@contextmanager
def head_start(study: Study, models: Collection[str] | None) -> Iterator[None]:
    """Let one worker load its libraries on a spare core, for `start_workers` inside the block."""
    if study.settings.cluster or usable_cores() == 1:
        yield
        return
    names = {cell.model for cell in study.cells_for(models)}
    networks = any(_is_network(model) for name, model in study.models.items() if name in names)
    workers = _local(study.settings)
    with workers.executor:
        workers.executor.submit(warm_up_networks if networks else warm_up)
        _started.append(workers)
        try:
            yield
        finally:
            _started.clear()


def _local(settings: Settings) -> Workers:
    slots = settings.workers or usable_cores()
    if slots == 1:
        return Workers(LocalPool(1, _compilation_cache(), lambda *_: "plain"), 1)
    return Workers(LocalPool(slots, _compilation_cache(), lane_of), slots, LOCAL_LEAD)


def lane_of(task: Callable[..., Any], *arguments: Any) -> str:
    """Scoring ends a partition, and so lets it be stored while the others train."""
    if task is warm_up_networks or (task is run_model and _is_network(arguments[0])):
        return "heavy"
    return "urgent" if task is score_partition else "plain"


def _is_network(model: Model) -> bool:
    return model.library == "keras"


def _compilation_cache() -> dict[str, str]:
    """Compiled networks are native code, so they stay out of the home, which people pass on."""
    folder = user_cache_path("stockcast") / "jax"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return {"JAX_COMPILATION_CACHE_DIR": str(folder)} if os.access(folder, os.W_OK) else {}


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    remedy = "or remove `cluster` from stockcast.toml to train on this machine"
    try:
        from distributed import Client
    except ImportError:
        raise InputError(f"Dask is missing. Install stockcast[cluster], {remedy}.") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}. Start it, {remedy}.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The scheduler at {address} has no workers. Start one, {remedy}."
            ) from None
        for worker, theirs in client.run(version, "stockcast", on_error="return").items():
            if theirs != VERSION:
                has = f"Stockcast {theirs}" if isinstance(theirs, str) else "no Stockcast"
                raise InputError(f"The Dask worker {worker} has {has}. Install {VERSION} on it.")
        executor = client.get_executor(pure=False)
        try:
            yield Workers(executor, sum(client.nthreads().values()))
        finally:
            executor.shutdown(wait=False)
