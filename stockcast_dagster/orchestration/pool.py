"""Local worker processes. This module imports no numerical library, since workers load it first."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import chain
from multiprocessing.connection import Connection
from typing import Any

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"], "1"
)
HEAVY_FIRST, PLAIN_FIRST = ("urgent", "heavy", "plain"), ("urgent", "plain", "heavy")

_Call = tuple[Future[Any], Callable[[], Any]]


def collect_less_often() -> None:
    """By default, a fifth of the time of the large imports goes to scanning for garbage."""
    gc.set_threshold(100_000)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalPool(ThreadPoolExecutor):
    """Runs each call in one of `workers` processes, which start on first use and stay alive.

    Each thread has a process of its own, because a shared `ProcessPoolExecutor` fails all of its
    tasks when one worker dies. Workers exit as soon as the pool shuts down or its process dies.

    `lane_of` gives a call's lane from its function and arguments. `urgent` calls go first. A
    worker's first `heavy` call costs it seconds of imports and compilation, so those who have paid
    prefer that lane, and the others enter it only if no `plain` call is waiting.
    """

    def __init__(
        self, workers: int, environment: Mapping[str, str], lane_of: Callable[..., str]
    ) -> None:
        super().__init__(workers)
        # JAX does not survive a fork.
        self._context = multiprocessing.get_context("spawn")
        self._watched, self._lifeline = self._context.Pipe(duplex=False)
        self._environment = {**ONE_THREAD, **environment}
        self._local = threading.local()
        self._processes: list[ProcessPoolExecutor] = []
        self._lane_of, self._lock = lane_of, threading.Lock()
        self._lanes: dict[str, deque[_Call]] = {lane: deque() for lane in HEAVY_FIRST}
        self._paid: set[int] = set()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        lane = self._lanes[self._lane_of(fn, *args)]
        with self._lock:
            super().submit(self._take_turn)
            lane.append((future, partial(fn, *args, **kwargs)))
        return future

    def _take_turn(self) -> None:
        me = threading.get_ident()
        with self._lock:
            order = HEAVY_FIRST if me in self._paid or not self._paid else PLAIN_FIRST
            lane = next(name for name in order if self._lanes[name])
            if lane == "heavy":
                self._paid.add(me)
            future, work = self._lanes[lane].popleft()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(self._in_process(work))
            except BaseException as error:
                future.set_exception(error)

    def _in_process(self, work: Callable[[], Any]) -> Any:
        if getattr(self._local, "process", None) is None:
            self._local.process = ProcessPoolExecutor(
                1, self._context, _start_worker, (self._watched, self._environment)
            )
            self._processes.append(self._local.process)
            if sys.platform != "win32":
                # The worker inherits this, so Ctrl-C cannot reach it before it ignores that.
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return self._local.process.submit(work).result()
        except BrokenProcessPool:
            self._local.process = None
            raise RuntimeError("its worker process died, perhaps for lack of memory") from None

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Stop now. Calls that have not finished are lost."""
        with self._lock:
            super().shutdown(wait=False, cancel_futures=True)
            for future, _ in chain(*self._lanes.values()):
                future.cancel()
        self._lifeline.close()
        super().shutdown(wait)
        for process in self._processes:
            process.shutdown(wait)


def _start_worker(watched: Connection, environment: Mapping[str, str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(environment)
    collect_less_often()
    # Once glibc has freed a block this large, it keeps smaller ones for reuse and stops handing
    # each array's pages back to the system.
    bytes(30 * 2**20)

    def exit_with_the_pool() -> None:
        watched.poll(None)
        os._exit(0)

    threading.Thread(target=exit_with_the_pool, daemon=True).start()
