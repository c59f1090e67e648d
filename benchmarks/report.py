"""The report's size, writing time and time to show, as a home grows.

    python -m benchmarks.report [HOME]

HOME is a home that `stockcast run` has filled, such as the sample's. It is only read: the larger
homes are copies in which its tickers' rows are repeated under new names.
"""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlparse
from urllib.request import url2pathname

import duckdb
import numpy as np
from playwright.sync_api import Browser

from stockcast_dagster.home import Home
from stockcast_dagster.report.page import write_report
from stockcast_dagster.warehouse.reading import read_published
from tests.browser import chromium, open_tab
from tests.report.homes import repeat_tickers

SIZES = (6, 20, 33, 500)
ROUNDS = 5
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => done(performance.now())))"


def write(source: Home, folder: Path, tickers: int) -> tuple[Path, float]:
    """The report of a copy with this many tickers, and the CPU seconds that writing it took."""
    home = Home(folder)
    home.create()
    shutil.copyfile(source.published, home.published)
    with duckdb.connect(home.published) as connection:
        repeat_tickers(connection, tickers)
    with read_published(home) as published:
        start = time.process_time()
        return write_report(published.connection, home), time.process_time() - start


def show(browser: Browser, page: Path) -> tuple[float, float, float]:
    """The MB loaded, the ms elapsed and the page's CPU ms until the first view is fully drawn."""
    with open_tab(browser) as tab:
        tools = tab.page.context.new_cdp_session(tab.page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        tab.page.goto(page.as_uri())
        tab.page.wait_for_function("document.querySelector('#overview canvas')")
        elapsed = tab.page.evaluate(NEXT_FRAME)
        metrics = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
        assert not tab.errors, tab.errors
        files = [Path(url2pathname(urlparse(url).path)) for url in tab.requests]
        return sum(f.stat().st_size for f in files) / 1e6, elapsed, 1e3 * metrics["TaskDuration"]


def main() -> None:
    source = Home(sys.argv[1] if len(sys.argv) > 1 else None)
    with TemporaryDirectory() as scratch:
        reports = {size: write(source, Path(scratch, str(size)), size) for size in SIZES}
        with chromium() as browser:
            # Sizes take turns, so that a busy spell slows them all alike.
            rounds = [
                {size: show(browser, page) for size, (page, _) in reports.items()}
                for _ in range(ROUNDS)
            ]
    shown = {size: np.median([each[size] for each in rounds], axis=0) for size in SIZES}
    print("| tickers | writing, CPU s | first view, MB | time to show | CPU time to show |")
    print("|---|---|---|---|---|")
    for size, (_, seconds) in reports.items():
        (loaded, elapsed, cpu), (_, slower, busier) = shown[size], shown[size] / shown[SIZES[0]]
        print(
            f"| {size} | {seconds:.1f} | {loaded:.1f} | {elapsed:,.0f} ms ({slower:.2f}x) "
            f"| {cpu:,.0f} ms ({busier:.2f}x) |"
        )


if __name__ == "__main__":
    main()
