"""What a command costs, with every process that it starts."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from tempfile import TemporaryFile
from threading import Event, Thread
from time import perf_counter
from typing import NamedTuple

import psutil


class Failed(Exception):
    """A measurement that did not do its work, and so has no figure."""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """The peak of the processes' summed resident memory. A shared page counts for each."""
    own_cpu: float
    """The CPU seconds of the first process alone, at the last sample."""
    output: str


class Watch:
    """Samples a process and its descendants, often at first and later four times a second."""

    def __init__(self, pid: int) -> None:
        self.megabytes = self.own_cpu = 0.0
        self._root, self._stop = psutil.Process(pid), Event()
        self._thread = Thread(target=self._sample, daemon=True)

    def __enter__(self) -> Watch:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _sample(self) -> None:
        pause = 0.01
        while not self._stop.wait(pause):
            with suppress(psutil.Error):
                self.own_cpu = sum(self._root.cpu_times()[:2])
                tree = [self._root, *self._root.children(recursive=True)]
                self.megabytes = max(self.megabytes, sum(p.memory_info().rss for p in tree) / 2**20)
            pause = min(pause * 1.1, 0.25)


def run(*command: object, environment: Mapping[str, str] | None = None) -> Cost:
    """Run a command to its end, start-up included."""
    words, variables = list(map(str, command)), os.environ | dict(environment or {})
    with TemporaryFile("w+") as output:
        started = perf_counter()
        process = subprocess.Popen(words, env=variables, stdout=output, stderr=output)
        with Watch(process.pid) as watch:
            _, status, usage = os.wait4(process.pid, 0)
            wall = perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if process.returncode:
        raise Failed(f"{shlex.join(words[:6])} exited with {process.returncode}:\n{text[-2000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, watch.megabytes, watch.own_cpu, text)
