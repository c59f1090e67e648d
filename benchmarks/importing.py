"""Times `stockcast import` against DuckDB's `read_csv`: python -m benchmarks.importing"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

TICKERS, BARS, SMALL_FILES, REPEATS = 1_000, 5_000, 500, 3
STOCKCAST = "from stockcast_dagster.cli.main import main; main()"
READ_CSV = (
    "import sys, duckdb; con = duckdb.connect(sys.argv[1]); "
    "con.execute(f\"CREATE TABLE bars AS FROM read_csv('{sys.argv[2]}')\"); con.close()"
)


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def write_files(folder: Path) -> None:
    """Random walks on New York's sessions, in Yahoo's columns with six decimals."""
    import datetime as dt

    import numpy as np
    import polars as pl

    from stockcast_dagster.ingest.calendars import Calendar

    dates = Calendar("XNYS").sessions(dt.date(2000, 1, 1), dt.date(2024, 12, 31))[-BARS:]
    rng = np.random.default_rng(0)
    tickers = []
    for number in range(TICKERS):
        close = 100 * np.exp(np.cumsum(rng.normal(0, 0.02, BARS)))
        spread = 1 + np.abs(rng.normal(0, 0.01, BARS))
        columns = {
            "Ticker": f"T{number}",
            "Date": dates,
            "Open": close * spread ** rng.uniform(-1, 1, BARS),
            "High": close * spread,
            "Low": close / spread,
            "Close": close,
            "Adj Close": close * 0.995 ** (np.arange(BARS)[::-1] // 63),
            "Volume": rng.integers(10**5, 10**7, BARS),
        }
        tickers.append(pl.DataFrame(columns))
    pl.concat(tickers).write_csv(folder / "whole.csv", float_precision=6)
    pl.concat(tickers[: TICKERS // 10]).write_csv(folder / "tenth.csv", float_precision=6)
    for number, bars in enumerate(tickers[:SMALL_FILES]):
        bars.tail(250).drop("Ticker").write_csv(folder / f"T{number}.csv", float_precision=6)


def run(folder: Path, script: str, *arguments: str) -> Cost:
    """One whole process, start-up included, with nothing left from the one before."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "out").mkdir()
    started = time.perf_counter()
    command = [sys.executable, "-c", script, *arguments]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command[:4]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes)


def main() -> None:
    small = [f"T{number}.csv" for number in range(SMALL_FILES)]
    jobs = {
        "`read_csv` into a table on disk": (READ_CSV, "out/bars.duckdb", "whole.csv"),
        "`read_csv` into a table in memory": (READ_CSV, ":memory:", "whole.csv"),
        "`import`, 5,000,000 rows": (STOCKCAST, "import", "--home=out", "whole.csv"),
        "`import`, 500,000 rows": (STOCKCAST, "import", "--home=out", "tenth.csv"),
        "`import`, 500 files of 250 rows": (STOCKCAST, "import", "--home=out", *small),
    }
    with TemporaryDirectory() as name:
        # In a process of its own, since a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, "-m", "benchmarks.importing", "--write", name], check=True)
        rounds = [[run(Path(name), *job) for job in jobs.values()] for _ in range(REPEATS)]
    costs = [Cost(*map(min, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    print("| work | wall, s | CPU, s | peak memory, MB |\n|---|--:|--:|--:|")
    for label, cost in zip(jobs, costs, strict=True):
        print(f"| {label} | {cost.wall:.1f} | {cost.cpu:.1f} | {cost.megabytes:,.0f} |")
    disk, memory, whole, tenth, _ = costs
    for label, peer in (("on disk", disk), ("in memory", memory), ("", tenth)):
        ratios = " | ".join(
            f"{ours / theirs:.1f}x" for ours, theirs in zip(whole, peer, strict=True)
        )
        print(f"| 5,000,000 rows over {f'`read_csv` {label}' if label else '500,000'} | {ratios} |")


if __name__ == "__main__":
    write_files(Path(sys.argv[2])) if sys.argv[1:2] == ["--write"] else main()
