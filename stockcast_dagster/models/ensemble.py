"""The median of other models' forecasts."""

from collections.abc import Sequence

import numpy as np

from stockcast_dagster.errors import Skip
from stockcast_dagster.models.bars import Floats

DESCRIPTION = "The median forecast of the other unskipped models in the settings."


def combine(members: Sequence[Floats]) -> Floats:
    if len(members) < 2:
        raise Skip(f"needs two other models that can run, has {len(members)}")
    return np.median(members, axis=0)
