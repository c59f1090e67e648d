"""Exponential averages that use no later row."""

import numpy as np

from stockcast_dagster.models.bars import Floats


def smooth(values: Floats, decay: float, start: float) -> Floats:
    """`decay * previous + (1 - decay) * value`, from `start`. A NaN leaves the average as it is."""
    from scipy.signal import lfilter

    known = ~np.isnan(values)
    averages, _ = lfilter([1 - decay], [1, -decay], values[known], zi=[decay * start])
    return averages if known.all() else np.concatenate([[start], averages])[np.cumsum(known)]


def previous(values: Floats, start: float = np.nan, rows: int = 1) -> Floats:
    """The value `rows` rows earlier, and `start` where there is none."""
    return np.concatenate([np.full(min(rows, len(values)), start), values])[: len(values)]
