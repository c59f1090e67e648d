from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import pytest

from stockcast_dagster.errors import Skip
from stockcast_dagster.evaluation.look_ahead import (
    FIELDS,
    ContractError,
    LookAheadError,
    check_look_ahead,
)
from stockcast_dagster.models.contract import Fitted, Model


@dataclass
class Tilted(Fitted):
    """The last close, tilted a little by what `signal` makes of the bars."""

    signal: Callable
    memory: dict | None = field(default=None)

    def predict(self, bars, origins):
        forecasts = bars.close[origins] * (1 + 0.001 * self.signal(bars, origins))
        if self.memory is None:
            return forecasts
        return np.array(list(map(self.memory.setdefault, origins, forecasts)))

    def to_bytes(self):
        return b""


class Tilt(Model):
    signal: Callable = lambda bars, t: bars.close[t] / bars.close[t - 1]
    needs: int = 0
    remembers: bool = False
    forgets: bool = False

    def fit(self, bars, task, choice):
        if len(bars) < self.needs:
            raise Skip(f"needs {self.needs} bars")
        return Tilted(self.signal, {} if self.remembers else None)

    def load(self, data):
        return Tilted((lambda bars, t: 0) if self.forgets else self.signal)


def check(**settings):
    check_look_ahead(Tilt(**settings), "close", 1, 0)


def later(values, origins, days=1):
    return values[np.minimum(origins + days, len(values) - 1)] / values[origins]


def interpolated(values):
    known = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), known, values[known])


def refuses_gaps(bars, origins):
    return np.log(np.asarray_chkfinite(bars.volume)[origins])


@pytest.mark.parametrize(
    "settings",
    [{}, {"needs": 1000}, {"signal": refuses_gaps}, {"signal": lambda b, t: np.log(b.volume[t])}],
)
def test_an_honest_model_passes(settings):
    check(**settings)


@pytest.mark.parametrize("name", FIELDS)
def test_the_field_that_it_peeks_at_is_named(name):
    with pytest.raises(LookAheadError, match=f"only the {name} after"):
        check(signal=lambda bars, t: later(getattr(bars, name), t))


LEAKS = {
    "only the direction": lambda b, t: np.sign(later(b.close, t) - 1),
    "only falls": lambda b, t: later(b.close, t) < 0.95,
    "only one origin in thirty": lambda b, t: (t % 30 == 0) * later(b.close, t),
    "a month ahead": lambda b, t: later(b.close, t, 22),
    "scaling by all bars": lambda b, t: b.close[t] / b.close.max(),
    "the variance of all returns": lambda b, t: np.diff(np.log(b.close)).std(),
    "a centred average": lambda b, t: np.convolve(b.close, [1, 1, 1], "same")[t] / b.close[t],
    "scaling over the origins": lambda b, t: b.close[t] / b.close[t].mean(),
    "the next bar's shape": lambda b, t: later(b.high / b.low, t),
    "the number of bars": lambda b, t: t / len(b),
    "the next bar's date": lambda b, t: (b.date[t + 1] - b.date[t]).astype(int),
    "interpolated gaps": lambda b, t: np.log(interpolated(b.volume)[t]),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_leak_is_found(leak):
    with pytest.raises(LookAheadError, match="it looks ahead"):
        check(signal=LEAKS[leak])


def test_remembering_its_answers_does_not_hide_a_leak():
    with pytest.raises(LookAheadError):
        check(signal=lambda bars, t: later(bars.close, t), remembers=True)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"signal": lambda bars, t, calls=count(): next(calls)}, "not deterministic"),  # noqa: B008
        ({"signal": lambda bars, t: np.nan}, "one finite forecast per origin"),
        ({"needs": 10**6}, "cannot be checked.*needs 1000000 bars"),
        ({"forgets": True}, "after `to_bytes` and `load`"),
    ],
)
def test_other_faults_are_not_called_peeking(settings, reason):
    with pytest.raises(ContractError, match=reason) as error:
        check(**settings)
    assert error.type is ContractError
