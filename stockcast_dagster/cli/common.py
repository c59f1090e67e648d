"""What the commands share: the home option and plain-text output."""

import signal
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home",
        metavar="FOLDER",
        help="The folder with all state. Default: $STOCKCAST_HOME, else ./stockcast_home.",
        show_default=False,
    ),
]


def stop_gently() -> None:
    """From now on, a service manager's stop is as gentle as Ctrl-C."""
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def say(text: str = "") -> None:
    typer.echo(printable(text))


def warn(text: str) -> None:
    typer.echo(printable(text), err=True)


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None
) -> None:
    """Aligned columns that are never cut short. Numbers align right, and NULL is blank."""
    from rich.cells import cell_len

    listed = list(rows)
    cells = [[_cell(value) for value in row] for row in [columns, *listed]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(isinstance(row[k], int | float) for row in listed) for k in range(len(columns))]
    cells.insert(1, ["-" * width for width in widths])
    lines = [title] if title else []
    for row in cells:
        padded = []
        for text, width, right in zip(row, widths, numeric, strict=True):
            gap = " " * (width - cell_len(text))
            padded.append(gap + text if right else text + gap)
        lines.append("  ".join(padded).rstrip())
    say("\n".join(lines))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}"
    return "" if value is None else printable(str(value).replace("\n", " "))
