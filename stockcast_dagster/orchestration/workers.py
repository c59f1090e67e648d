"""Where a run's tasks go: local processes, or a Dask cluster."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import NamedTuple

from platformdirs import user_cache_path

from stockcast_dagster.errors import InputError
from stockcast_dagster.orchestration.pool import LocalPool, usable_cores
from stockcast_dagster.settings import Settings

CONNECT_SECONDS = 10
VERSION = version("stockcast")


class Workers(NamedTuple):
    executor: Executor
    slots: int


@contextmanager
def start_workers(settings: Settings) -> Iterator[Workers]:
    """Leaving the block abandons the tasks that have not finished."""
    if settings.cluster:
        with _cluster(settings.cluster) as workers:
            yield workers
        return
    slots = settings.workers or usable_cores()
    with LocalPool(slots, _compilation_cache()) as pool:
        yield Workers(pool, slots)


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
