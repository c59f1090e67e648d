"""The contents of `stockcast.toml`."""

from __future__ import annotations

import datetime as dt
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, TypeVar
from zoneinfo import available_timezones

import tomlkit
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from stockcast_dagster.errors import InputError, suggest
from stockcast_dagster.home import Home, replacing
from stockcast_dagster.periods import DEFAULT_PERIODS, Period

T = TypeVar("T")
SectionT = TypeVar("SectionT", bound=BaseModel)
Target = Literal["close", "high", "low"]

DEFAULT_MODELS = [
    "naive", "drift", "arima", "ar_rf", "ar_dnn", "decision_tree", "random_forest", "lstm",
    "ensemble",
]  # fmt: skip


def normalize_ticker(text: str) -> str:
    """A ticker as it is stored: trimmed, upper-case text."""
    ticker = unicodedata.normalize("NFC", text.strip().upper())
    if not ticker or "|" in ticker or not ticker.isprintable():
        raise InputError(f"{text!r} cannot be a ticker: it must be printable text without '|'.")
    return ticker


def _distinct(values: list[T]) -> list[T]:
    return list(dict.fromkeys(values))


class Section(BaseModel):
    """A table of settings in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Schedule(Section):
    cron: str = Field("0 6 * * *", description="When `stockcast ui` refreshes, as a cron line.")
    timezone: str = Field("UTC", description="The IANA time zone of the cron line.")
    webhook: str | None = Field(
        None, pattern=r"^https?://\S+$", description="Gets a JSON POST if a scheduled run fails."
    )

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name != "UTC" and name not in available_timezones():
            raise ValueError("not an IANA time zone, such as America/New_York")
        return name


class TickerSettings(Section):
    vendor: str | None = Field(None, description="The vendor to follow: `yahoo` or `tiingo`.")
    calendar: str | None = Field(
        None, description="An exchange_calendars name, such as `XNYS`, or `weekdays`."
    )
    splits: dict[dt.date, Annotated[float, Field(gt=0)]] = Field(
        {}, description="Splits that the prices lack: new shares per old one, by first day."
    )
    exclude_dates: list[dt.date] = Field([], description="Days to leave out of `prices`.")


class Settings(Section):
    models: Annotated[list[str], AfterValidator(_distinct)] = Field(
        DEFAULT_MODELS,
        description="The models to compare. The baselines run whether listed or not.",
    )
    targets: Annotated[list[Target], AfterValidator(_distinct)] = Field(
        ["close"], min_length=1, description="What the models learn: `close`, `high`, `low`."
    )
    horizons: Annotated[
        list[Annotated[int, Field(ge=1, le=260, strict=True)]], AfterValidator(_distinct)
    ] = Field([1], min_length=1, description="Sessions ahead, each from 1 to 260.")
    train_fraction: float = Field(
        0.75, gt=0, lt=1, strict=True, description="The share of a period that is for training."
    )
    folds: int = Field(
        3, ge=1, le=100, strict=True, description="Test blocks; models are refitted before each."
    )
    seed: int = Field(42, ge=0, lt=2**31, strict=True, description="Seeds every random choice.")
    cost_bps: float = Field(
        5, ge=0, le=1000, strict=True, description="Cost per unit traded, in basis points."
    )
    workers: int | None = Field(
        None, ge=1, le=256, strict=True, description="Local processes; without it, one per core."
    )
    cluster: str | None = Field(
        None,
        pattern=r"^\S+:\d+$",
        description="A Dask scheduler, such as `tcp://127.0.0.1:8786`; without it, local cores.",
    )
    periods: dict[str, Period] = Field(
        DEFAULT_PERIODS, description="Add to the default periods, or remove one with `false`."
    )
    model: dict[str, dict[str, Any]] = Field({}, description="Each model's own settings.")
    schedule: Schedule = Field(Schedule(), description="The daily refresh.")
    ticker: dict[str, TickerSettings] = Field({}, description="Each ticker's own settings.")

    @property
    def live_period(self) -> str | None:
        """The longest open-ended period, whose stored models make the live forecasts."""
        open_ended = [name for name, period in self.periods.items() if not period.end]
        return min(open_ended, key=lambda n: self.periods[n].start or dt.date.min, default=None)

    @field_validator("periods", mode="before")
    @classmethod
    def _add_to_the_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for name, value in given.items():
            if not re.fullmatch(r"\w[\w .-]*", name):
                raise ValueError(f"name {name!r} may hold only letters, digits, spaces and _ . -")
            if value is False and name not in DEFAULT_PERIODS:
                raise ValueError(f"no default period {name!r}. {suggest(name, DEFAULT_PERIODS)}")
        periods = {k: v for k, v in (DEFAULT_PERIODS | given).items() if v is not False}
        if not periods:
            raise ValueError("keep at least one period")
        return periods

    @field_validator("ticker")
    @classmethod
    def _upper_case(cls, given: dict[str, TickerSettings]) -> dict[str, TickerSettings]:
        tickers = {normalize_ticker(name): value for name, value in given.items()}
        if len(tickers) < len(given):
            raise ValueError("a ticker has two tables that differ only in letter case")
        return tickers


def parse_section(schema: type[SectionT], values: dict[str, Any], *prefix: str) -> SectionT:
    """Validate the table at `prefix`, with a message that names each bad key."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        problems = []
        keys = [field.alias or name for name, field in schema.model_fields.items()]
        for problem in error.errors():
            location = problem["loc"]
            key = ".".join([*prefix, *(part for part in location if isinstance(part, str))])
            if problem["type"] == "extra_forbidden":
                hint = suggest(str(location[0]), keys) if len(location) == 1 else ""
                problems.append(f"unknown setting {key}. {hint}".strip(". "))
            else:
                reason = problem["msg"].removeprefix("Value error, ")
                shown = "" if isinstance(problem["input"], dict) else f" = {problem['input']!r}"
                problems.append(f"{key}{shown}: {reason}".rstrip("."))
        message = f"In stockcast.toml, {'; '.join(problems)}"
        raise InputError(message if message.endswith("?") else f"{message}.") from None


def _read(home: Home) -> str:
    try:
        return home.settings.read_text("utf-8-sig") if home.settings.exists() else ""
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {home.settings} as UTF-8 text: {error}.") from None


def _parse(text: str) -> Settings:
    try:
        return parse_section(Settings, tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"stockcast.toml is not valid TOML: {error}.") from None


def load_settings(home: Home) -> Settings:
    return _parse(_read(home))


@contextmanager
def editing_settings(home: Home) -> Iterator[tomlkit.TOMLDocument]:
    """Change the file and keep its comments. It is saved only if it is still valid."""
    before = _read(home)
    _parse(before)
    document = tomlkit.parse(before)
    yield document
    if (after := tomlkit.dumps(document)) != before:
        _parse(after)
        with replacing(home.settings) as scratch:
            scratch.write_text(after, "utf-8")
