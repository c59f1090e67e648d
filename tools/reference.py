"""Writes docs/settings.md and docs/tables.md from the code: `make docs`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import tomlkit
from pydantic import BaseModel

from stockcast_dagster.home import Home
from stockcast_dagster.models.registry import BUILT_IN, builtin_class
from stockcast_dagster.models.regressor import Regressor
from stockcast_dagster.periods import DEFAULT_PERIODS, Period
from stockcast_dagster.settings import Schedule, Settings, TickerSettings
from stockcast_dagster.warehouse.previews import read_columns
from stockcast_dagster.warehouse.sql_models import build_views, load_sql_models
from stockcast_dagster.warehouse.store import open_warehouse

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = "<!-- Written by `make docs` from the code. -->"
SECTIONS = {"periods", "model", "schedule", "ticker"}


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |" for line in lines)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table.as_string()
    return tomlkit.item(value).as_string()


def _keys(section: type[BaseModel]) -> str:
    rows = []
    for name, field in section.model_fields.items():
        if section is Settings and name in SECTIONS:
            continue
        unset = field.is_required() or field.default is None
        default = "" if unset else f"`{_toml(field.get_default(call_default_factory=True))}`"
        rows.append([f"`{field.alias or name}`", default, field.description or ""])
    return _table(["key", "default", "meaning"], rows)


def settings_page() -> str:
    periods = "\n".join(
        f"{name} = {_toml(period.model_dump(exclude_none=True))}"
        for name, period in DEFAULT_PERIODS.items()
    )
    parts = [
        "# Settings",
        GENERATED,
        "Settings live in the home's `stockcast.toml`. The file and every key are optional. An "
        "unknown key or a bad value is refused by name. The next run redoes what a change affects.",
        _keys(Settings),
        "## `[periods]`",
        "Yours add to these or replace them by name, and `covid = false` removes one.",
        f"```toml\n[periods]\n{periods}\n```",
        _keys(Period),
        "## `[schedule]`",
        _keys(Schedule),
        '## `[ticker."NAME"]`',
        _keys(TickerSettings),
        "## `[model.NAME]`",
        "[Models](models.md) gives the reasons for the defaults.",
    ]
    for name in BUILT_IN:
        if (model := builtin_class(name)).model_fields:
            parts += [f"### `{name}`", _keys(model)]
    parts += ["### A scikit-learn regressor of your own", _keys(Regressor)]
    return "\n\n".join(parts) + "\n"


def tables_page() -> str:
    with TemporaryDirectory() as folder, open_warehouse(Home(folder)) as warehouse:
        build_views(warehouse, load_sql_models(warehouse.home))
        columns = read_columns(warehouse)
        relations = warehouse.rows(
            """SELECT table_name, table_comment FROM information_schema.tables
            WHERE table_schema = 'main' ORDER BY table_name"""
        )
    parts = [
        "# Tables and views",
        GENERATED,
        "These are in schema `main` of the home's `stockcast.duckdb`. An undefined figure is NULL, "
        "never NaN or infinity. Rows have no stored order. Schema `internal` is private.",
        ", ".join(f"[`{name}`](#{name})" for name, _ in relations),
    ]
    for name, description in relations:
        rows = [[f"`{column}`", kind, text] for column, kind, text in columns[name]]
        parts += [f"## {name}", description, _table(["column", "type", "meaning"], rows)]
    return "\n\n".join(parts) + "\n"


PAGES = {"settings.md": settings_page, "tables.md": tables_page}

if __name__ == "__main__":
    for page, write in PAGES.items():
        (DOCS / page).write_text(write(), "utf-8")
