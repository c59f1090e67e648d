"""Which field a column's header names."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from stockcast_dagster.ingest.files import words
from stockcast_dagster.ingest.files.words import key

VALUES = ("open", "high", "low", "close", "adj_close", "volume", "split_factor", "dividend")
FIELDS = ("date", "ticker", *VALUES)
# Ranks: a column that the user chose, then two for each tier of names, then the terse names.
CHOSEN, TERSE = -1, 20

# For each field, the columns that may hold it as (rank, position). The lowest rank is the best.
Matches = dict[str, list[tuple[int, int]]]

_NAMES: dict[str, list[tuple[str, int]]] = {}
for _field, _tiers in words.HEADERS.items():
    for _tier, _names in enumerate(_tiers):
        for _name in {key(name) for name in _names.split(",")}:
            _NAMES.setdefault(_name, []).append((_field, 2 * _tier))
_OTHER = {key(name) for name in words.OTHER_HEADERS.split(",")}
_TRADES = {key(name) for name in words.TRADE_HEADERS.split(",")}
_CURRENCIES = words.CURRENCIES.split()
# A unit or a numbering around a name: "Close (USD)", "Schlusskurs in EUR", "4. close".
_ASIDE = re.compile(
    r"(?i)[(\[\uff08][^()\[\]]*[)\]\uff09]|^\d\w?\.\s|"
    rf"[\s_,](in |en |em )?({'|'.join(_CURRENCIES)})\b"
)
_NOT_A_PRICE = re.compile(r"(?i)%|\b(prev|change|chg|return|52)")
_SYMBOL = re.compile(
    r"[\^.$]?[A-Z0-9][A-Z0-9.=/&:!'_-]{0,19}( [A-Z]{2})?( Equity| Index| Curncy| Comdty)?"
)
_LOWER_SYMBOL = re.compile(r"\^?[a-z0-9]{1,5}([.=-][a-z]{1,3})?")
# No word has these, so they mark a ticker in any letter case: Sp500, Reliance.ns, ^Gspc.
_SYMBOL_MARK = re.compile(r"^\^|=|[A-Z]\d\d|\w\.[A-Z]{1,2}$")


@lru_cache(maxsize=1 << 16)
def meanings(header: str) -> Sequence[tuple[str, int]]:
    """The fields that a header may name, each with its rank."""
    if len(header) > 120 or _NOT_A_PRICE.search(header):
        return ()
    if exact := _NAMES.get(key(header)):
        return exact
    # A header may also give its name in two languages: "Datum / Date".
    parts = [_NAMES.get(key(part), []) for part in re.split(r"[/\n]", _ASIDE.sub("", header))]
    if not all(part and part[0][0] == parts[0][0][0] for part in parts):
        return ()
    if parts[0][0][0] == "close" and re.search(r"(?i)\b(adj|ajus|berein)|复权|調整", header):
        return [("adj_close", 1)]
    return [(field, rank + 1) for field, rank in parts[0]]


def is_other_figure(header: str) -> bool:
    return key(header) in _OTHER or bool(_NOT_A_PRICE.search(header))


def lists_trades(header: Sequence[str]) -> bool:
    return any(key(name) in _TRADES for name in header)


def is_symbol(text: str) -> bool:
    """Whether a header is written like a ticker."""
    upper = text.upper() if _SYMBOL_MARK.search(text.upper()) else text
    written_so = _SYMBOL.fullmatch(upper) or _LOWER_SYMBOL.fullmatch(text)
    return bool(written_so) and not is_other_figure(text)


def all_symbols(names: Sequence[str]) -> bool:
    """Whether headers are tickers. Among others that are, NET and PRE are companies too."""
    rest = [name for name in names if not is_symbol(name)]
    return 2 * len(rest) < len(names) and all(re.fullmatch("[A-Z]{2,3}", name) for name in rest)


def is_currency(text: str) -> bool:
    return text.upper() in _CURRENCIES


def positions(header: Sequence[str], name: str) -> list[int]:
    """The columns that `--column FIELD=NAME` means: by their header, or by number from 1."""
    found = [at for at, cell in enumerate(header) if cell == name.strip()]
    found = found or [at for at, cell in enumerate(header) if key(name) and key(cell) == key(name)]
    if not found and re.fullmatch(r"[0-9]{1,6}", name) and 0 < int(name) <= len(header):
        return [int(name) - 1]
    return found


def match(header: Sequence[str], chosen: Mapping[str, str]) -> Matches:
    matches: Matches = {}
    terse = {at: words.TERSE_HEADERS.get(key(cell)) for at, cell in enumerate(header)}
    # In a long row of tickers, LOW and NAV are companies.
    tickers = len(header) > 30 and len(set(header)) > 30 and all(map(_is_short, header[1:]))
    tickers = tickers or ("close" not in chosen and _are_companies(header))
    for at, cell in enumerate(header[:1] if tickers else header):
        for field, rank in meanings(cell):
            matches.setdefault(field, []).append((rank, at))
    if len(header) <= 15 and {"high", "low"} <= {*matches, *terse.values()}:
        for at, name in terse.items():
            if name:
                matches.setdefault(name, []).append((TERSE, at))
    for field, name in chosen.items():
        found = positions(header, name)
        for other in matches.keys() - chosen.keys() - {"adj_close"}:
            matches[other] = [(rank, at) for rank, at in matches[other] if at not in found]
        matches[field] = [(CHOSEN, at) for at in found]
    return {field: sorted(found) for field, found in matches.items() if found}


def _are_companies(header: Sequence[str]) -> bool:
    """Whether three letters that may name a field, as NAV, stand among tickers and nothing else."""
    known = [name for name in header[1:] if meanings(name)]
    others = [name for name in header[1:] if not meanings(name)]
    fields = {meanings(name)[0][0] for name in known}
    return (
        all(re.fullmatch("[A-Z]{2,3}", name) for name in known)
        and (len(others) > 2 * len(known) or fields <= {"close", "low"})
        and all_symbols(others)
        and all(re.fullmatch("[A-Z]{1,5}([.-][A-Z]{1,2})?", name) for name in others)
        and any(len(name) > 1 for name in others)
        # Where every header is in capitals, one unknown word proves nothing.
        and (len(others) > 1 or not header[0].isupper())
    )


def _is_short(cell: str) -> bool:
    return len(cell) < 5 or not meanings(cell)


@lru_cache(maxsize=1 << 16)
def field_and_ticker(header: str, among_tickers: bool = False) -> tuple[str, str] | None:
    """The two halves of a header such as `AAPL.Close`, `Close_AAPL` or `('Close', 'AAPL')`.

    Only `among_tickers` is the LOW in `LOW.Close` a company.
    """
    if len(header) > 100 or meanings(header):
        return None

    def is_company(ticker: str, name: str) -> bool:
        stands_out = among_tickers and ticker.isupper() and not name.isupper()
        return is_symbol(ticker) and (stands_out or not meanings(ticker))

    if pair := re.fullmatch(r"\('(.*)', '(.*)'\)", header):
        halves = [(pair[1], pair[2])]
    else:
        halves = [(header[: m.start()], header[m.end() :]) for m in re.finditer("[ _.:-]+", header)]
    found = [
        (name, ticker)
        for left, right in halves
        for name, ticker in ((left, right), (right, left))
        if meanings(name) and (pair or is_company(ticker, name))
    ]
    # "Adj Close AAPL" is not the `Adj` of "Close AAPL": the longest name is the right one.
    return max(found, key=lambda half: len(half[0]), default=None)
