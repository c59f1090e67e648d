"""What a partition's bars must satisfy before any model sees them."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from pandera.polars import DataFrameSchema

CHECKS = {
    "valid_bars": "Every bar has a close, its prices are finite, and its high and low enclose it.",
    "ordered_split": "Dates are unique and ascending, and every training row precedes the tests.",
}


@cache
def _schemas() -> dict[str, DataFrameSchema]:
    import pandera.polars as pa

    def holds(name: str, rule: pl.Expr) -> pa.Check:
        return pa.Check(lambda data: data.lazyframe.select(rule.fill_null(True)), name=name)

    prices = ["open", "high", "low", "close", "adj_close"]
    high, low, close = pl.col("high"), pl.col("low"), pl.col("close")
    return {
        "valid_bars": pa.DataFrameSchema(
            {name: pa.Column(pl.Float64, nullable=name != "close") for name in [*prices, "volume"]},
            checks=[
                holds("prices are finite", pl.all_horizontal(pl.col(prices).is_finite())),
                holds("the close is not zero", close != 0),
                holds("the close lies between low and high", (low <= close) & (close <= high)),
                holds("volume is not negative", pl.col("volume") >= 0),
            ],
        ),
        "ordered_split": pa.DataFrameSchema(
            {"date": pa.Column(pl.Date), "split": pa.Column(pl.String)},
            checks=[
                holds("dates ascend", pl.col("date") > pl.col("date").shift()),
                holds("split is train or test", pl.col("split").is_in(["train", "test"])),
                holds("train comes first", pl.col("split") <= pl.col("split").shift()),
            ],
        ),
    }


def validate_period_prices(frame: pl.DataFrame) -> dict[str, str | None]:
    """For each of `CHECKS`, None if the bars pass it and otherwise what is wrong."""
    from pandera.errors import SchemaErrors

    problems: dict[str, str | None] = dict.fromkeys(CHECKS)
    for name, schema in _schemas().items():
        try:
            schema.validate(frame, lazy=True)
        except SchemaErrors as errors:
            cases = errors.failure_cases.unique("check", keep="first", maintain_order=True)
            problems[name] = "; ".join(
                f"'{rule}' fails" + ("" if row is None else f" on {frame['date'][row]}")
                for rule, row in cases.select("check", "index").rows()
            )
    return problems
