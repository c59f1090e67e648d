"""The files in a home's `inbox/`. It imports little, so that a sensor can look often."""

import itertools
from pathlib import Path

from stockcast_dagster.home import Home

IMPORTED = "imported"
REFUSED = "refused"
REASON_SUFFIX = ".reason.txt"

UNFINISHED = (".crdownload", ".download", ".filepart", ".part", ".partial", ".swp", ".tmp", "~")
CLUTTER = ("desktop.ini", "thumbs.db")


def waiting_files(home: Home) -> dict[Path, tuple[int, int]]:
    """The files to import, oldest first, each with its modification time in ns and its size."""
    found = {}
    for path in home.inbox.iterdir() if home.inbox.is_dir() else ():
        name = path.name.lower()
        ignored = name.startswith((".", "~$")) or name.endswith(UNFINISHED) or name in CLUTTER
        if not ignored and (state := file_state(path)):
            found[path] = state
    return dict(sorted(found.items(), key=lambda item: (item[1][0], item[0])))


def file_state(path: Path) -> tuple[int, int] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return (stat.st_mtime_ns, stat.st_size) if path.is_file() else None


def free_path(folder: Path, name: str) -> Path:
    """Where a file of that name overwrites none: in a numbered folder, if need be."""
    numbered = (folder / str(number) / name for number in itertools.count(2))
    return next(path for path in itertools.chain([folder / name], numbered) if not path.exists())


def refusals(home: Home) -> list[str]:
    """Why each file in `inbox/refused/` is there."""
    notes = sorted((home.inbox / REFUSED).rglob(f"*{REASON_SUFFIX}"))
    return [
        note.read_text("utf-8", "replace").strip()
        for note in notes
        if Path(str(note).removesuffix(REASON_SUFFIX)).exists()
    ]
