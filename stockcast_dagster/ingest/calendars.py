"""The days on which a ticker trades, and when they open and close."""

import datetime as dt
from collections.abc import Collection
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockcast_dagster.errors import InputError, suggest
from stockcast_dagster.home import replacing
from stockcast_dagster.ingest.exchanges import EVERY_DAY, NEW_YORK, WEEKDAYS, exchange_of
from stockcast_dagster.settings import TickerSettings

Days = NDArray[np.datetime64]

# The library's holidays thin out before this day.
EARLIEST = dt.date(1990, 1, 1)
ONE_DAY = np.timedelta64(1, "D")
# A session this long starts as the one before ends, so no forecast could be issued between them.
# It counts as opening late enough for the default refresh at 06:00 UTC.
ROUND_THE_CLOCK = dt.timedelta(hours=23)
GRACE = dt.timedelta(hours=8)


class Session(NamedTuple):
    date: dt.date
    opens_at: dt.datetime
    note: str | None


def utc_now() -> dt.datetime:
    """The time as it is stored: in UTC, without a zone."""
    return dt.datetime.now(dt.UTC).replace(tzinfo=None)


class Calendar:
    """An exchange's sessions. Where these are not known, each weekday in UTC is one.

    Building an exchange's calendar is slow, so its sessions are kept in `folder`, if given.
    """

    def __init__(self, name: str, folder: Path | None = None) -> None:
        self.name = name
        self._folder = folder

    @cached_property
    def _hours(self) -> NDArray[Any]:
        """Three rows: each known session's date, open and close."""
        if self.name in (WEEKDAYS, EVERY_DAY):
            return np.empty((3, 0), "datetime64[s]")
        return _exchange_hours(self.name, utc_now().year + 2, self._folder)

    @cached_property
    def _known(self) -> Days:
        return self._hours[0].astype("datetime64[D]")

    @cached_property
    def _business(self) -> np.busdaycalendar:
        return np.busdaycalendar("1111111" if self.name == EVERY_DAY else "1111100")

    @cached_property
    def _open_days(self) -> NDArray[np.bool_]:
        is_open = np.zeros((self._known[-1] - self._known[0]) // ONE_DAY + 1, bool)
        is_open[(self._known - self._known[0]).view(np.int64)] = True
        return is_open

    def knows(self, days: Days) -> NDArray[np.bool_]:
        """Whether it knows if each day is a holiday."""
        if not len(self._known):
            return np.full(days.shape, self.name == EVERY_DAY)
        return (days >= self._known[0]) & (days <= self._known[-1])

    def is_session(self, days: Days) -> NDArray[np.bool_]:
        answer = np.is_busday(days, busdaycal=self._business)
        if len(self._known):
            known = self.knows(days)
            answer[known] = self._open_days[(days[known] - self._known[0]).view(np.int64)]
        return answer

    def sessions(self, first: dt.date | np.datetime64, last: dt.date | np.datetime64) -> Days:
        start, end = np.array([first, last], "datetime64[D]")
        days: Days = np.arange(start, end + ONE_DAY)
        return days[self.is_session(days)]

    def session_after(self, day: dt.date, n: int = 1) -> Session:
        # No exchange's longest closure comes near 90 days.
        found = self.sessions(day + dt.timedelta(1), day + dt.timedelta(2 * n + 90))[n - 1]
        note = None
        if len(self._known) and found > self._known[-1]:
            note = (
                f"The {self.name} calendar ends on {self._known[-1]}, so {found} is counted in "
                "weekdays and may be a holiday."
            )
        opens, closes = self._open_and_close(found)
        if closes - opens >= ROUND_THE_CLOCK:
            opens += GRACE
        return Session(found.item(), opens, note)

    def last_closed(self, now: dt.datetime) -> dt.date:
        """The latest session that has closed. A time without a zone is in UTC."""
        if now.tzinfo:
            now = now.astimezone(dt.UTC).replace(tzinfo=None)
        recent = self.sessions(now.date() - dt.timedelta(90), now.date() + dt.timedelta(1))
        return next(day.item() for day in recent[::-1] if self._open_and_close(day)[1] <= now)

    def closes_at(self, day: dt.date) -> dt.datetime:
        return self._open_and_close(np.datetime64(day, "D"))[1]

    def _open_and_close(self, day: np.datetime64) -> tuple[dt.datetime, dt.datetime]:
        at = np.searchsorted(self._known, day)
        if at < len(self._known) and self._known[at] == day:
            return self._hours[1, at].item(), self._hours[2, at].item()
        midnight = day.astype("datetime64[s]").item()
        return midnight, midnight + dt.timedelta(1)


@cache
def named_calendar(name: str, folder: Path | None = None) -> Calendar:
    return Calendar(name, folder)


def calendar_for(
    ticker: str,
    ticker_settings: TickerSettings | None = None,
    *,
    dates: Days | None = None,
    sample: bool = False,
    folder: Path | None = None,
) -> Calendar:
    """The calendar in the settings, else the symbol's, else one that `dates` fit, else weekdays."""
    settings = ticker_settings or TickerSettings()
    name = settings.calendar or exchange_of(ticker, listed_in_us=sample or bool(settings.vendor))
    if name is None and dates is not None and len(dates):
        name = _fitting(dates, folder)
    return named_calendar(name or WEEKDAYS, folder)


def _fitting(dates: Days, folder: Path | None) -> str | None:
    """New York if the last years' bars keep its holidays and no others; 24/7 if they keep none."""
    recent = dates[dates > dates[-1] - 3 * 365 * ONE_DAY]
    span = (recent[-1] - recent[0]) // ONE_DAY + 1
    if len(recent) >= max(14, 0.95 * span):
        return EVERY_DAY
    weekdays = named_calendar(WEEKDAYS).sessions(recent[0], recent[-1])
    if np.is_busday(recent).sum() == len(weekdays):
        return None
    new_york = named_calendar(NEW_YORK, folder)
    is_open, has_bar = new_york.is_session(weekdays), np.isin(weekdays, recent)
    holidays = (~is_open).sum()
    gaps = (np.diff(has_bar[is_open].astype(int)) < 0).sum()
    fits = holidays and has_bar[~is_open].sum() <= holidays / 10 and gaps <= holidays / 3
    return NEW_YORK if fits else None


def check_calendars(names: Collection[tuple[str, str]], folder: Path | None = None) -> None:
    """Refuse a (ticker, calendar) whose calendar does not exist."""
    for ticker, name in names:
        if name in (WEEKDAYS, EVERY_DAY, NEW_YORK) or _is_kept(name, folder):
            continue
        import exchange_calendars

        known = [WEEKDAYS, *exchange_calendars.get_calendar_names()]
        if name not in known:
            raise InputError(
                f"In stockcast.toml, ticker.{ticker}.calendar = {name!r} is not a calendar. "
                + suggest(name.upper(), known)
            )


@cache
def library_version() -> str:
    return version("exchange_calendars")


def _kept_at(name: str, last_year: int, folder: Path) -> Path:
    return folder / "calendars" / f"{name.encode().hex()}-{library_version()}-{last_year}.npy"


def _is_kept(name: str, folder: Path | None) -> bool:
    return bool(folder and len(name) < 20 and _kept_at(name, utc_now().year + 2, folder).exists())


@cache
def _built_hours(name: str, last_year: int) -> NDArray[Any]:
    import exchange_calendars

    start, end = str(EARLIEST), f"{last_year}-12-31"
    try:
        built = exchange_calendars.get_calendar(name, start, end)
    except ValueError:
        # It covers fewer years. Only a built calendar tells which.
        kind = type(exchange_calendars.get_calendar(name))
        start = max(start, str(kind.bound_min() or start)[:10])
        built = kind(start=start, end=min(end, str(kind.bound_max() or end)[:10]))
    rows = (built.sessions, built.opens.dt.tz_localize(None), built.closes.dt.tz_localize(None))
    return np.array([row.to_numpy() for row in rows], "datetime64[s]")


def _exchange_hours(name: str, last_year: int, folder: Path | None) -> NDArray[Any]:
    if folder is None:
        return _built_hours(name, last_year)
    path = _kept_at(name, last_year, folder)
    if not path.exists():
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.save(file, _built_hours(name, last_year))
    return np.load(path)
