"""Every speed target as a ratio to a peer that is timed in the same run.

    python -m benchmarks FOLDER [--only GROUP...] [--repeats N] [--keep FOLDER] [--peers PYTHON]

FOLDER holds one CSV file a share, with Yahoo's columns. Run it from the checkout, with the `dev`
extra installed, on a quiet machine. The exit status is 1 if a target is missed or a group fails.

The groups `arima` and `study` need statsforecast, which needs an older pandas, so give it a
virtualenv of its own:

    python3 -m venv .venv-peers
    .venv-peers/bin/pip install --upgrade pip
    .venv-peers/bin/pip install --editable . --group peers
"""

import argparse
import platform
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.common import price_files, table_head, table_row
from benchmarks.processes import Failed, run
from benchmarks.targets import cluster, daily, fitting, scale, study, ui
from benchmarks.targets.homes import Bench
from benchmarks.targets.rows import HEADER
from stockcast_dagster.orchestration.pool import usable_cores

GROUPS = {
    "arima": fitting.arima,
    "networks": fitting.networks,
    "study": study.study,
    "ui": ui.ui,
    "refresh": daily.refresh,
    "commands": daily.commands,
    "scale": scale.scale,
    "queries": scale.queries,
    "cluster": cluster.cluster,
}
NEED_PEERS = {"arima", "study"}
MARK = ".stockcast-benchmarks"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("folder", type=Path)
    add("--only", nargs="+", choices=GROUPS, default=GROUPS, metavar="GROUP", help=" ".join(GROUPS))
    add("--repeats", type=int, default=3, help="default 3; peer studies and large builds run once")
    add("--keep", type=Path, help="leave the homes here; `commands` and `queries` reuse them")
    add("--peers", default=".venv-peers/bin/python", help="default: %(default)s")
    add("--shares", type=int, help="build homes from only the folder's first files")
    add("--tickers", type=int, default=500, help="synthetic tickers; default %(default)s")
    add("--settings", type=Path, help="a stockcast.toml to use in place of the defaults")
    options = parser.parse_args()
    if options.repeats < 1 or options.tickers < 10 or (options.shares or 1) < 1:
        parser.error("--repeats and --shares must be at least 1, and --tickers at least 10")
    if options.settings and not options.settings.is_file():
        parser.error(f"{options.settings} is not a file")
    # Homes in it are replaced, so it must not be a folder that holds anything else.
    if (keep := options.keep) and any(keep.glob("*")) and not (keep / MARK).exists():
        parser.error(f"{keep} holds other files. Give --keep a new folder.")
    if NEED_PEERS & set(options.only):
        try:
            run(options.peers, "-c", "import statsforecast")
        except (Failed, OSError):
            parser.error(f"{options.peers} has no statsforecast. --help shows how to install it.")
    return options


def measure(bench: Bench, groups: list[str]) -> bool:
    """Print each row as soon as it is known, and then the notes. Whether all targets are met."""
    notes, met = [], True
    print(table_head(HEADER), flush=True)
    try:
        for name in groups:
            try:
                for found in GROUPS[name](bench):
                    if isinstance(found, str):
                        notes.append(found.strip())
                    else:
                        print(table_row(found.cells()), flush=True)
                        met &= found.met
            except Failed as failure:
                print(f"The group {name} failed. {failure}", file=sys.stderr)
                met = False
    finally:
        print("", *notes, sep="\n\n")
    return met


def main() -> int:
    options = parse()
    files = price_files(options.folder)[: options.shares]
    settings = tomllib.loads(options.settings.read_text("utf-8")) if options.settings else {}
    print(
        f"{platform.system()} on {platform.machine()}, {usable_cores()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, Python {platform.python_version()}. "
        f"Settings: {settings or 'the defaults'}. Ratios are medians, of elapsed time unless they "
        "say CPU. Memory is summed over a command's processes.\n"
    )
    with TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        (scratch / MARK).touch()
        sizes = options.repeats, options.peers, options.tickers
        bench = Bench(options.folder, files, scratch, *sizes, settings)
        return not measure(bench, [name for name in GROUPS if name in options.only])


if __name__ == "__main__":
    raise SystemExit(main())
