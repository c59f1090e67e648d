"""Turns price files into deliveries, and empties the inbox."""

import datetime as dt
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from stockcast_dagster.errors import InputError, describe
from stockcast_dagster.home import Home
from stockcast_dagster.ingest import inbox
from stockcast_dagster.ingest.calendars import utc_now
from stockcast_dagster.ingest.files.reader import ReadOptions, read_prices
from stockcast_dagster.orchestration.deliveries import Delivery, Loaded, store
from stockcast_dagster.settings import Settings
from stockcast_dagster.warehouse import prices
from stockcast_dagster.warehouse.store import Warehouse

# A file is read once it has not changed for this long.
QUIET_SECONDS = 1.0
# For this long, a file that grows after it was moved is imported again.
WATCHED = dt.timedelta(days=7)
REMEDY = (
    "`stockcast import --replace` overwrites the stored history, and `--ticker` stores the file "
    "under another name."
)


def read_file(path: Path, options: ReadOptions) -> Delivery:
    """The file's bars, or the reason that it is refused."""
    name = _text(path.name)
    delivery = Delivery(name, f"file:{name}", remedy=REMEDY)
    try:
        read = read_prices(path, options)
    except InputError as error:
        delivery.refusal = _text(str(error).replace(str(path), path.name))
    else:
        delivery.bars, delivery.notes = read.bars, list(read.notes)
        delivery.dropped = Counter({"no close": read.dropped})
    return delivery


def _text(name: str) -> str:
    """A file's name need not be valid Unicode, but what is stored must be."""
    return name.encode(errors="replace").decode()


def import_inbox(warehouse: Warehouse, settings: Settings, loaded: Loaded) -> None:
    """Import the files that are complete, then move each to `imported/` or `refused/`."""
    home = warehouse.home
    _recall_grown(warehouse)
    waiting = inbox.waiting_files(home)
    if not waiting:
        return
    age = time.time() - max(modified for modified, _ in waiting.values()) / 1e9
    time.sleep(min(max(QUIET_SECONDS - age, 0), QUIET_SECONDS))
    deliveries = {}
    for path, state in waiting.items():
        try:
            delivery = read_file(path, ReadOptions())
        except Exception as error:
            # Left where it is, this file would stop every later run.
            delivery = Delivery("", "", refusal=_text(f"{path.name}: {describe(error)}"))
        if inbox.file_state(path) == state:
            deliveries[path] = delivery
        else:
            loaded.messages.append(f"{delivery.name} is still being written. It stays in inbox/.")

    places = {}
    with warehouse.transaction():
        store(warehouse, settings, list(deliveries.values()), loaded)
        warehouse.execute(
            "DELETE FROM internal.inbox_files WHERE moved_at < ?", [utc_now() - WATCHED]
        )
        moves = []
        for path, delivery in deliveries.items():
            folder = home.inbox / (inbox.REFUSED if delivery.refusal else inbox.IMPORTED)
            places[path] = inbox.free_path(folder, path.name)
            moved = _text(places[path].relative_to(home.inbox).as_posix())
            warehouse.execute("DELETE FROM internal.inbox_files WHERE path = ?", [moved])
            moves.append((moved, waiting[path][1], utc_now()))
        warehouse.insert("internal.inbox_files", prices.rows_of("internal.inbox_files", moves))
    _move(home, deliveries, places, loaded)


def _move(
    home: Home, deliveries: Mapping[Path, Delivery], places: Mapping[Path, Path], loaded: Loaded
) -> None:
    for path, delivery in deliveries.items():
        place, name = places[path], _text(f"inbox/{path.name}")
        if delivery.refusal:
            folder = place.parent.relative_to(home.root).as_posix()
            loaded.failures[name] = f"{delivery.refusal} The file is now in {folder}/."
        else:
            loaded.messages.append(delivery.receipt())
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            path.rename(place)
            if delivery.refusal:
                Path(f"{place}{inbox.REASON_SUFFIX}").write_text(f"{delivery.refusal}\n", "utf-8")
        except OSError as error:
            problem = f"{name} cannot be moved ({error.strerror}). Move it out of inbox/."
            loaded.failures[name] = f"{delivery.refusal or ''} {problem}".strip()


def _recall_grown(warehouse: Warehouse) -> None:
    """Put back the files whose writer had only paused, and went on after they were moved."""
    folder = warehouse.home.inbox
    query = "SELECT path, size FROM internal.inbox_files WHERE moved_at >= ?"
    for moved, size in warehouse.rows(query, [utc_now() - WATCHED]):
        path = folder / moved
        state = inbox.file_state(path)
        if state and state[1] > size and not (folder / path.name).exists():
            path.rename(folder / path.name)
            Path(f"{path}{inbox.REASON_SUFFIX}").unlink(missing_ok=True)
