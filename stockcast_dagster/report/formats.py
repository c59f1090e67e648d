"""How the pages write numbers. A missing figure is a dash."""

import math
from bisect import bisect
from collections.abc import Callable
from typing import Any

MISSING = "\N{EN DASH}"
# The distances of a relative RMSE from 1 at which its colour deepens.
SHADE_STEPS = (0.005, 0.02, 0.05)


def fixed(value: float | None, places: int = 3) -> str:
    return MISSING if value is None else f"{value:z,.{places}f}"


def percent(value: float | None, places: int = 1) -> str:
    return MISSING if value is None else f"{value:z,.{places}%}"


def change(value: float | None, places: int = 2) -> str:
    return MISSING if value is None else f"{value:{'+' if value else ''}z,.{places}%}"


def price(value: float | None) -> str:
    """Two decimals, or five significant digits below 10, as exchange rates and pennies need."""
    if not value or abs(value) >= 10:
        return fixed(value, 2)
    return fixed(value, min(4 - math.floor(math.log10(abs(value))), 12))


def between(low: float | None, high: float | None, places: int | None = None) -> str:
    """A range of prices, or of other numbers if `places` is given."""
    if low is None or high is None:
        return MISSING
    return " to ".join(price(end) if places is None else fixed(end, places) for end in (low, high))


def probability(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else fixed(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shade(relative_rmse: float | None) -> str:
    """The CSS class of a heat map's cell."""
    if relative_rmse is None or not (depth := bisect(SHADE_STEPS, abs(relative_rmse - 1))):
        return "even"
    return f"{'lower' if relative_rmse < 1 else 'higher'}-{depth}"


FILTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (fixed, percent, change, price, between, probability, counted, shade)
}
