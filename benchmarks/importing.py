"""Times `stockcast import` against DuckDB's `read_csv`: python -m benchmarks.importing"""

import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks import processes
from benchmarks.common import random_walks

TICKERS, BARS, SMALL_FILES, REPEATS = 1_000, 5_000, 500, 3
STOCKCAST = "from stockcast_dagster.cli.main import main; main()"
READ_CSV = (
    "import sys, duckdb; con = duckdb.connect(sys.argv[1]); "
    "con.execute(f\"CREATE TABLE bars AS FROM read_csv('{sys.argv[2]}')\"); con.close()"
)


def write_files(folder: Path) -> None:
    tickers = list(random_walks(TICKERS, BARS))
    pl.concat(tickers).write_csv(folder / "whole.csv", float_precision=6)
    pl.concat(tickers[: TICKERS // 10]).write_csv(folder / "tenth.csv", float_precision=6)
    for number, bars in enumerate(tickers[:SMALL_FILES]):
        bars.tail(250).drop("Ticker").write_csv(folder / f"T{number}.csv", float_precision=6)


def run(folder: Path, script: str, *arguments: str) -> tuple[float, float, float]:
    """One whole process, start-up included, with nothing left from the one before."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "out").mkdir()
    with chdir(folder):
        cost = processes.run(sys.executable, "-c", script, *arguments)
    return cost.wall, cost.cpu, cost.megabytes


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
        write_files(Path(name))
        rounds = [[run(Path(name), *job) for job in jobs.values()] for _ in range(REPEATS)]
    costs = [list(map(min, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    print("| work | wall, s | CPU, s | peak memory, MB |\n|---|--:|--:|--:|")
    for label, (wall, cpu, megabytes) in zip(jobs, costs, strict=True):
        print(f"| {label} | {wall:.1f} | {cpu:.1f} | {megabytes:,.0f} |")
    disk, memory, whole, tenth, _ = costs
    for label, peer in (("on disk", disk), ("in memory", memory), ("", tenth)):
        ratios = " | ".join(
            f"{ours / theirs:.1f}x" for ours, theirs in zip(whole, peer, strict=True)
        )
        print(f"| 5,000,000 rows over {f'`read_csv` {label}' if label else '500,000'} | {ratios} |")


if __name__ == "__main__":
    main()
