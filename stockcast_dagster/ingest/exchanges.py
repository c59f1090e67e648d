"""Which exchange a symbol names. Suffixes and index symbols are Yahoo's."""

import re

NEW_YORK = "XNYS"
WEEKDAYS = "weekdays"
EVERY_DAY = "24/7"

SUFFIXES = {
    "AE": "XDFM", "AS": "XAMS", "AT": "ASEX", "AX": "XASX", "BA": "XBUE", "BD": "XBUD",
    "BK": "XBKK", "BO": "XBOM", "BR": "XBRU", "CL": "XBOG", "CO": "XCSE", "DE": "XETR",
    "DU": "XDUS", "F": "XFRA", "HE": "XHEL", "HK": "XHKG", "HM": "XHAM", "IC": "XICE",
    "IL": "XLON", "IR": "XDUB", "IS": "XIST", "JK": "XIDX", "JO": "XJSE", "KA": "XKAR",
    "KL": "XKLS", "KQ": "XKRX", "KS": "XKRX", "L": "XLON", "LS": "XLIS", "MC": "XMAD",
    "ME": "XMOS", "MI": "XMIL", "MX": "XMEX", "NS": "XBOM", "NZ": "XNZE", "OL": "XOSL",
    "PA": "XPAR", "PR": "XPRA", "PS": "XPHS", "RG": "XRIS", "RO": "XBSE", "SA": "BVMF",
    "SG": "XSTU", "SI": "XSES", "SN": "XSGO", "SR": "XSAU", "SS": "XSHG", "ST": "XSTO",
    "SW": "XSWX", "SZ": "XSHG", "T": "XTKS", "TA": "XTAE", "TL": "XTAL", "TO": "XTSE",
    "TW": "XTAI", "TWO": "XTAI", "US": NEW_YORK, "V": "XTSE", "VI": "XWBO", "VS": "XLIT",
    "WA": "XWAR",
}  # fmt: skip

INDICES = {
    "^AEX": "XAMS", "^AXJO": "XASX", "^BSESN": "XBOM", "^BVSP": "BVMF", "^DJI": NEW_YORK,
    "^FCHI": "XPAR", "^FTSE": "XLON", "^GDAXI": "XETR", "^GSPC": NEW_YORK, "^GSPTSE": "XTSE",
    "^HSI": "XHKG", "^IBEX": "XMAD", "^IXIC": NEW_YORK, "^JKSE": "XIDX", "^KS11": "XKRX",
    "^MXX": "XMEX", "^N225": "XTKS", "^NDX": NEW_YORK, "^NSEI": "XBOM", "^RUT": NEW_YORK,
    "^SSMI": "XSWX", "^STI": "XSES", "^TWII": "XTAI",
}  # fmt: skip


def exchange_of(symbol: str, *, listed_in_us: bool) -> str | None:
    """The name of the symbol's calendar, if the symbol tells it.

    A bare symbol is a US listing at the vendors and in the sample. In a file it can be anything.
    """
    stem, _, suffix = symbol.rpartition(".")
    if stem and suffix in SUFFIXES:
        return SUFFIXES[suffix]
    if listed_in_us and re.fullmatch(r"[A-Z]{1,5}([-./][A-Z]{1,2})?", symbol):
        return NEW_YORK
    return INDICES.get(symbol)
