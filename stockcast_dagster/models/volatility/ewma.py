"""RiskMetrics' exponentially weighted mean of squared returns."""

from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.smoothing import smooth
from stockcast_dagster.models.volatility.realized import Days

DECAY = 0.94


def predict(days: Days) -> Floats:
    return smooth(days.traded(days.returns**2), DECAY, days.scale.variance)
