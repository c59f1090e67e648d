"""The dates that one cell may spell. Which of them it means is decided for the whole file."""

from __future__ import annotations

import datetime as dt
import re
from functools import lru_cache

from stockcast_dagster.ingest.files import words
from stockcast_dagster.ingest.files.words import key

ORDERS = ("dmy", "mdy", "ymd")
# A time of day with its zone. It is dropped, so a stamp keeps the date that is written in it.
# Both Python and polars read this pattern.
CLOCK = (
    r"(?:T|[\s,_+]+|\s-\s)(?:(?:at|um|à|上午|下午|오전|오후) ?)?[0-9]{1,2}:[0-9]{2}"
    r"(?::[0-9]{2}(?:[.,][0-9]+)?)?(?:\s?(?i:[ap]\.?m\.?|uhr))?(?: ?[A-Z]{1,5}\b)?"
    r"(?: ?[+-][0-9]{1,2}:?[0-9]{0,2})?(?: ?[(\[][^()]*[)\]]| [A-Za-z]+/[A-Za-z_]+)?"
    r"|[ T][0-9]{6}Z?$"
)
NUMBER = r"^-?[0-9]{1,19}(?:[.,][0-9]+)?(?:[eE]\+?[0-9]{1,2})?$"

# The day under each of ORDERS, or None where that order gives no date.
Readings = tuple[dt.date | None, ...]

_NO_DATE: Readings = (None, None, None)
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_FILLERS = {key(word) for word in words.DATE_FILLERS.split()}
_WEEKDAYS = {key(day)[:n] for day in words.WEEKDAYS.split() for n in range(2, len(day) + 1)}
_MONTHS: dict[str, int] = {}
for _line in words.MONTHS.strip().splitlines():
    for _month, _name in enumerate(map(key, _line.split()), 1):
        for _length in range(3, len(_name) + 1):
            _MONTHS.setdefault(_name[:_length], _month)
del _MONTHS["jui"]  # juin or juillet


def full_year(year: int) -> int:
    """Prices lie in the past, so a two-digit year is the latest that is not after next year."""
    latest = dt.date.today().year + 1
    return latest - (latest - year) % 100


def _date(year: str, month: str, day: str) -> dt.date | None:
    if len(month) > 2 or len(day) > 2 or not 2 <= len(year) <= 4:
        return None
    number = int(year)
    if len(year) == 2:
        number = full_year(number)
    elif len(year) == 3 and number < 150:  # Taiwan counts from 1912
        number += 1911
    elif 2480 < number < 2650:  # Thailand counts from 543 BC
        number -= 543
    try:
        return dt.date(number, int(month), int(day)) if 1700 <= number <= 2200 else None
    except ValueError:
        return None


@lru_cache(maxsize=1 << 16)
def readings(text: str) -> Readings:
    """What a cell without a time of day may mean. A year in front or a month's name settles it."""
    if len(text) > 60:
        return _NO_DATE
    if packed := re.fullmatch(r"(\d{8}|\d{6})(?:\.0+)?|((?:19|20)\d{6})\d{4}(?:\d\d)?", text):
        return _packed(packed[1] or packed[2])
    if re.search(r"[;|:\t%]|\d,\d\d?(\D|$)", text):
        return _NO_DATE
    tokens = _TOKEN.findall(re.sub(r"\(\w{1,3}\)$", "", text))
    numbers = [token for token in tokens if token.isdecimal()]
    names = [n for token in tokens if not token.isdecimal() and (n := key(token)) not in _FILLERS]
    month = None
    if len(numbers) == 2 and (months := [name for name in names if name in _MONTHS]):
        # The last, since a weekday comes first and Spanish shortens Tuesday to "mar".
        names.remove(months[-1])
        month = str(_MONTHS[months[-1]])
    if not _WEEKDAYS.issuperset(names) or len(numbers) != (2 if month else 3):
        return _NO_DATE
    first, last = numbers[0], numbers[-1]
    if len(first) > 2 or "年" in text or "년" in text:
        return (_date(first, month or numbers[1], last),) * 3
    if month:
        day_first = _date(last, month, first)
        return day_first, day_first, _date(first, month, last) or day_first
    middle = numbers[1]
    return _date(last, middle, first), _date(last, first, middle), _date(first, middle, last)


def _packed(digits: str) -> Readings:
    year_first = _date(digits[:-4], digits[-4:-2], digits[-2:])
    if year_first and len(digits) == 8 and year_first.year < 2100:
        return (year_first,) * 3
    one, two, year = digits[:2], digits[2:4], digits[4:]
    return _date(year, two, one), _date(year, one, two), year_first if len(digits) == 6 else None


def by_format(text: str, date_format: str) -> dt.date | None:
    """A cell as `--date-format` reads it, with or without its time of day."""
    for candidate in (text, re.sub(CLOCK, "", text)):
        try:
            day = dt.datetime.strptime(candidate, date_format).date()
            if "%y" in date_format:
                day = day.replace(year=full_year(day.year))
        except ValueError:
            continue
        return day if 1700 <= day.year <= 2200 else None
    return None


def is_date(cell: str, date_format: str | None, *, expected: bool = False) -> bool:
    """Whether a cell spells a date. Most bare numbers do so only where a date is `expected`."""
    if len(cell) > 100:
        return False
    if date_format and by_format(cell, date_format):
        return True
    if re.match(NUMBER, cell):
        size = abs(float(cell.replace(",", ".")))
        if expected:
            return size >= 10_000
        is_stamp = cell.isdigit() and len(cell) in (10, 13, 16) and cell[0] == "1"
        return is_stamp or (len(cell) == 8 and all(readings(cell)))
    return any(readings(re.sub(CLOCK, "", cell)))
