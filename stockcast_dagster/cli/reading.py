"""The options that settle what a price file leaves open."""

from typing import Annotated

import typer

from stockcast_dagster.errors import InputError

DateFormatOption = Annotated[
    str | None, typer.Option(help="How dates are written, such as %d/%m/%Y.")
]
DecimalOption = Annotated[str | None, typer.Option(help="The decimal mark: . or ,")]
EncodingOption = Annotated[str | None, typer.Option(help="Such as cp1252. Default: UTF-8.")]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=NAME", help="Which column is a field, such as close=Last."),
]


def parse_columns(pairs: list[str] | None) -> dict[str, str]:
    columns = {}
    for pair in pairs or []:
        field, equals, name = pair.partition("=")
        if not equals:
            raise InputError(f"--column takes FIELD=NAME, such as close=Last, and not {pair!r}.")
        columns[field.strip().lower()] = name
    return columns
