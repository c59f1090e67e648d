"""How a table is described, and the columns that several share."""

from typing import NamedTuple


class Column(NamedTuple):
    name: str
    type: str
    description: str


class Table(NamedTuple):
    """A table in schema `main`, or in `internal` if its name starts with `internal.`."""

    name: str
    description: str
    columns: tuple[Column, ...]


def number(name: str, description: str) -> Column:
    return Column(name, "DOUBLE", description)


def integer(name: str, description: str) -> Column:
    return Column(name, "INTEGER", description)


def text(name: str, description: str) -> Column:
    return Column(name, "VARCHAR", description)


def day(name: str, description: str) -> Column:
    return Column(name, "DATE", description)


def moment(name: str, description: str) -> Column:
    return Column(name, "TIMESTAMP", f"{description}, in UTC.")


TICKER = text("ticker", "The instrument's symbol, in upper case.")
DATE = day("date", "The session's date at its exchange.")
BAR = (
    number("open", "The session's first price."),
    number("high", "The session's highest price."),
    number("low", "The session's lowest price."),
    number("close", "The session's last price."),
    number("adj_close", "The close adjusted for dividends too, where the source gives one."),
    number("volume", "Units traded in the session."),
)
