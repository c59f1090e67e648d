"""Swaps a copy of the working file in as `stockcast.duckdb`, without ever opening that one."""

import hashlib
import shutil
from datetime import UTC, datetime
from pathlib import Path

from stockcast_dagster.home import Home, replacing

# A DuckDB file starts with three 4 KiB headers. They hold its identity and count its checkpoints,
# so they differ after any write, and unlike a modification time they survive a copy of the home.
HEADER_BYTES = 3 * 4096


def publish(home: Home) -> list[str]:
    """Publish the checkpointed working file if it changed. Returns notices for the user."""
    record = _record(home)
    ours = record.read_text().split() if record.exists() else []
    new, old = _stamp(home.work), _stamp(home.published)
    log = Path(f"{home.published}.wal")
    if new == old and not log.exists():
        return []
    notices = []
    with replacing(home.published) as scratch:
        shutil.copyfile(home.work, scratch)
        if log.exists() or (old and old not in ours):
            notices.append(_set_aside(home, log))
        # Both stamps count as ours, in case the process dies before the rename.
        with replacing(record) as stamps:
            stamps.write_text(f"{old or ''}\n{new}\n")
    return notices


def adopt(home: Home) -> None:
    """Count the published file as our own, once the working file has been restored from it."""
    _record(home).write_text(f"{_stamp(home.published)}\n")


def _record(home: Home) -> Path:
    return home.root / ".published"


def _stamp(path: Path) -> str | None:
    if not path.exists():
        return None
    with path.open("rb") as file:
        return f"{hashlib.sha256(file.read(HEADER_BYTES)).hexdigest()}-{path.stat().st_size}"


def _set_aside(home: Home, log: Path) -> str:
    kept = home.backups / f"stockcast-edited-{datetime.now(UTC):%Y%m%dT%H%M%S%f}.duckdb"
    home.backups.mkdir(exist_ok=True)
    if home.published.exists():
        with replacing(kept) as scratch:
            shutil.copyfile(home.published, scratch)
    if log.exists():
        log.replace(f"{kept}.wal")
    return (
        f"stockcast.duckdb was changed outside Stockcast, so that version is kept as {kept}. "
        "Put your own queries in the home's sql/ folder to keep them across runs."
    )
