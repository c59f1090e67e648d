"""Local worker processes. This module imports no numerical library, since workers load it first."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import chain, count
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"], "1"
)


def collect_less_often() -> None:
    """By default, a fifth of the time of the large imports goes to scanning for garbage."""
    gc.set_threshold(100_000)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Call(NamedTuple):
    number: int
    future: Future[Any]
    work: Callable[[], Any]


class LocalPool(ThreadPoolExecutor):
    """Runs each call in one of `workers` processes, which start on first use and stay alive.

    Each thread has a process of its own, because a shared `ProcessPoolExecutor` fails all of its
    tasks when one worker dies. Workers exit as soon as the pool shuts down or its process dies.

    `needs` names the library that a call loads, or gives None for a call that goes before all
    others. A free worker takes the oldest call, but leaves a library to the workers that have it
    while there is other work: loading one again, and compiling for it, takes seconds.
    """

    def __init__(
        self, workers: int, environment: Mapping[str, str], needs: Callable[..., str | None]
    ) -> None:
        super().__init__(workers)
        # JAX does not survive a fork.
        self._context = multiprocessing.get_context("spawn")
        self._watched, self._lifeline = self._context.Pipe(duplex=False)
        self._environment = {**ONE_THREAD, **environment}
        self._needs = needs
        self._local = threading.local()
        self._processes: list[ProcessPoolExecutor] = []
        self._lock, self._numbers = threading.Lock(), count()
        self._waiting: dict[str | None, deque[_Call]] = defaultdict(deque)
        self._loaded_by: dict[str | None, set[int]] = defaultdict(set)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        call = _Call(next(self._numbers), Future(), partial(fn, *args, **kwargs))
        library = self._needs(fn, *args)
        with self._lock:
            super().submit(self._take_turn)
            self._waiting[library].append(call)
        return call.future

    def _take_turn(self) -> None:
        me = threading.get_ident()

        def reluctance(library: str | None) -> tuple[bool, bool, int]:
            holders, oldest = self._loaded_by[library], self._waiting[library][0]
            return library is not None, bool(holders) and me not in holders, oldest.number

        with self._lock:
            library = min((name for name, calls in self._waiting.items() if calls), key=reluctance)
            self._loaded_by[library].add(me)
            _, future, work = self._waiting[library].popleft()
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
        try:
            return self._local.process.submit(work).result()
        except BrokenProcessPool:
            self._local.process = None
            raise RuntimeError("its worker process died, perhaps for lack of memory") from None

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Stop now. Calls that have not finished are lost."""
        with self._lock:
            super().shutdown(wait=False, cancel_futures=True)
            for call in chain.from_iterable(self._waiting.values()):
                call.future.cancel()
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
