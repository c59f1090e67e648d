"""The part of a study that a run is limited to."""

from collections.abc import Callable, Collection

import dagster as dg
from pydantic import Field

from stockcast_dagster.errors import InputError, suggest
from stockcast_dagster.evaluation.study import Study
from stockcast_dagster.home import Home
from stockcast_dagster.ingest.inbox import waiting_files
from stockcast_dagster.ingest.sample import SAMPLE_TICKERS
from stockcast_dagster.orchestration.loading import stored_tickers
from stockcast_dagster.orchestration.runner import Request
from stockcast_dagster.settings import Settings, normalize_ticker
from stockcast_dagster.warehouse.partitions import Key
from stockcast_dagster.warehouse.store import open_warehouse


class Force(dg.Config):
    force: bool = Field(False, description="Train again, although the stored fits are fresh.")


class Tickers(dg.Config):
    tickers: list[str] = Field([], description="Only these tickers. Without any, all.")

    def only(self) -> list[str] | None:
        return [normalize_ticker(ticker) for ticker in self.tickers] or None


class Selection(Tickers, Force):
    periods: list[str] = Field([], description="Only these periods. Without any, all.")
    models: list[str] = Field([], description="Train only these models and the baselines.")

    def request(self, study: Study, tickers: Collection[str]) -> Request:
        """Raises `InputError` for a name that the home does not have."""
        followed = [name for name, own in study.settings.ticker.items() if own.vendor]
        chosen = known("ticker", self.only() or [], sorted({*tickers, *followed})) or tickers
        periods = known("period", self.periods, study.settings.periods) or study.settings.periods
        models = known("model", self.models, study.names) or None
        keys = [Key(ticker, period) for ticker in chosen if ticker in tickers for period in periods]
        return Request(keys, models, force=self.force)


def expected_tickers(
    home: Home, settings: Settings, asked: list[str] | None, waiting: Callable[[str], object]
) -> list[str]:
    """The tickers to check `asked` against, before a run has loaded anything."""
    if not asked or waiting_files(home):
        return asked or []
    if home.work.exists() or home.published.exists():
        with open_warehouse(home, waiting) as warehouse:
            if stored := stored_tickers(warehouse):
                return stored
    return [] if settings.ticker else list(SAMPLE_TICKERS)


_REMEDIES = {
    "ticker": "Bring in a new one with `stockcast import` or `stockcast add`.",
    "period": "Periods are defined under [periods] in stockcast.toml.",
    "model": "A model runs once it is listed in `models` in stockcast.toml.",
}


def known(kind: str, names: Collection[str], choices: Collection[str]) -> list[str]:
    """The distinct `names` as `choices` spells them, whatever their letter case."""
    spelled = {choice.casefold(): choice for choice in choices}
    found = []
    for name in names:
        if name not in choices and name.casefold() not in spelled:
            raise InputError(f"Unknown {kind} {name}. {suggest(name, choices)} {_REMEDIES[kind]}")
        found.append(name if name in choices else spelled[name.casefold()])
    return list(dict.fromkeys(found))
