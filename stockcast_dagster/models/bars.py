"""Daily bars as models see them."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Bars:
    """One ticker's bars, oldest first. Every bar has a close; other missing values are NaN."""

    date: NDArray[Any]
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Bars:
        """Read the columns of `prices`. Only `date` and `close` are required."""
        numbers = (
            frame[name].cast(float).to_numpy() if name in frame else np.full(len(frame), np.nan)
            for name in ("open", "high", "low", "close", "volume")
        )
        return cls(frame["date"].to_numpy(), *numbers)

    def known(self, target: str) -> Floats:
        """The close, high or low, with the day's close standing in where the bar lacks it."""
        values: Floats = getattr(self, target)
        return np.where(np.isnan(values), self.close, values)

    def __len__(self) -> int:
        return len(self.close)

    def __getitem__(self, rows: slice) -> Bars:
        return Bars(*(getattr(self, field.name)[rows] for field in fields(self)))
