"""One ticker's bars as arrays, and what can be found in them."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]

BAR = ("open", "high", "low", "close", "adj_close", "volume")
DELIVERED = (*BAR, "split_factor", "dividend")
SCALES = ("close_scale", "adj_scale", "volume_scale")


class Issue(NamedTuple):
    """A row of `price_issues`, less the ticker."""

    date: dt.date
    rule: str
    action: Literal["rejected", "repaired", "flagged"]
    detail: str


@dataclass(frozen=True)
class History:
    """Columns of `raw_prices` or `prices`, oldest bar first. A missing number is NaN.

    Arrays are shared between histories and never written to.
    """

    columns: Mapping[str, NDArray[Any]]

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __len__(self) -> int:
        return len(self.columns["date"])

    def day(self, row: int | np.integer[Any]) -> dt.date:
        return self.columns["date"][row].item()

    def take(self, rows: slice | NDArray[Any]) -> History:
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            return self
        return History({name: values[rows] for name, values in self.columns.items()})

    def assign(self, **columns: NDArray[Any]) -> History:
        return History({**self.columns, **columns})

    def times(self, factor: Floats | float, *names: str) -> History:
        if np.all(factor == 1):
            return self
        return self.assign(**{name: self[name] * factor for name in names})

    def restated(self) -> History:
        """The delivered bars on the basis of the latest restatement."""
        return (
            self.times(self["close_scale"], "open", "high", "low", "close", "dividend")
            .times(self["adj_scale"], "adj_close")
            .times(self["volume_scale"], "volume")
        )


def joined(parts: Sequence[History]) -> History:
    """The bars of all parts, in order of date."""
    filled = [part for part in parts if len(part)] or parts[:1]
    if len(filled) == 1:
        return filled[0]
    whole = History({name: np.concatenate([p[name] for p in filled]) for name in parts[0].columns})
    return whole.take(np.argsort(whole["date"], kind="stable"))


def by_ticker(frame: pl.DataFrame) -> dict[str, History]:
    """Split rows of `raw_prices`, of which only ticker, date and close are required.

    The rows of one date keep their order.
    """
    runs = frame["ticker"].rle().struct.unnest()
    if runs["value"].is_duplicated().any():
        groups = frame.select("ticker").with_row_index().group_by("ticker", maintain_order=True)
        grouped = groups.agg("index")
        frame = frame.drop("ticker")[grouped["index"].explode()]
        runs = grouped.select(len=pl.col("index").list.len(), value="ticker")
    columns = {"date": frame["date"].to_numpy()}
    for name in (*DELIVERED, *SCALES, "kept_split", "delivery_id"):
        if name in frame and frame[name].null_count() < len(frame):
            columns[name] = frame[name].cast(float).to_numpy()
        else:
            columns[name] = np.broadcast_to(1.0 if name in SCALES else np.nan, len(frame))
    whole, histories, start = History(columns), {}, 0
    for length, ticker in runs.iter_rows():
        bars = whole.take(slice(start, start + length))
        if (np.diff(bars["date"].view(np.int64)) < 0).any():
            bars = bars.take(np.argsort(bars["date"], kind="stable"))
        histories[ticker] = bars
        start += length
    return histories


def as_frame(histories: Sequence[tuple[str, History]], names: Iterable[str]) -> pl.DataFrame:
    """Rows with a ticker, a date and the named columns."""
    owners = np.repeat(np.arange(len(histories)), [len(bars) for _, bars in histories])
    return pl.DataFrame(
        {
            "ticker": pl.Series([ticker for ticker, _ in histories]).gather(owners),
            **{n: np.concatenate([bars[n] for _, bars in histories]) for n in ("date", *names)},
        }
    )


def log_moves(values: Floats) -> Floats:
    """Each value's log ratio to the one before. It is NaN first, and unless both are positive."""
    logs = np.log(values, out=np.full(len(values), np.nan), where=values > 0)
    return np.concatenate([logs[:1] * np.nan, np.diff(logs)])


def before(factors: Floats) -> Floats:
    """For each bar, the product of the factors of all later bars."""
    return np.append(np.cumprod(factors[:0:-1])[::-1], 1.0)
