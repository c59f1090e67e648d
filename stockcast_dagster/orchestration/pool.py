"""Local worker processes. This module imports no numerical library, since workers load it first."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import Any

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"], "1"
)


def collect_less_often() -> None:
    """By default, a fifth of the time of the large imports goes to scanning for garbage."""
    gc.set_threshold(100_000)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalPool(ThreadPoolExecutor):
    """Runs each call in one of `workers` processes, which start on first use and stay alive.

    Each thread has a process of its own, because a shared `ProcessPoolExecutor` fails all of its
    tasks when one worker dies. Workers exit as soon as the pool shuts down or its process dies.
    """

    def __init__(self, workers: int, environment: Mapping[str, str]) -> None:
        super().__init__(workers)
        # JAX does not survive a fork.
        self._context = multiprocessing.get_context("spawn")
        self._watched, self._lifeline = self._context.Pipe(duplex=False)
        self._environment = {**ONE_THREAD, **environment}
        self._local = threading.local()
        self._processes: list[ProcessPoolExecutor] = []

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._call, fn, *args, **kwargs)

    def _call(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if getattr(self._local, "process", None) is None:
            self._local.process = ProcessPoolExecutor(
                1, self._context, _start_worker, (self._watched, self._environment)
            )
            self._processes.append(self._local.process)
        try:
            return self._local.process.submit(fn, *args, **kwargs).result()
        except BrokenProcessPool:
            self._local.process = None
            raise RuntimeError("its worker process died, perhaps for lack of memory") from None

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Stop now. Calls that have not finished are lost."""
        super().shutdown(wait=False, cancel_futures=True)
        self._lifeline.close()
        super().shutdown(wait)
        for process in self._processes:
            process.shutdown(wait)


def _start_worker(watched: Connection, environment: Mapping[str, str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(environment)
    collect_less_often()

    def exit_with_the_pool() -> None:
        watched.poll(None)
        os._exit(0)

    threading.Thread(target=exit_with_the_pool, daemon=True).start()
