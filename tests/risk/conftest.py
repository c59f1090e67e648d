import warnings

import pytest

from stockcast_dagster.evaluation.risk import train_risk
from stockcast_dagster.periods import Split
from tests.risk.markets import clustered


@pytest.fixture(autouse=True)
def numerical_warnings_are_errors():
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        yield


@pytest.fixture(scope="session")
def market():
    """5,000 bars, 4,000 of them test days: the bars, true variances, split and risk forecasts."""
    bars, truth = clustered(5000)
    split = Split.even(1000, 5000, 3)
    return bars, truth, split, train_risk(bars, split).forecast(bars)
