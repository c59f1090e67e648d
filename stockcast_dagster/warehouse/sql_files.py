"""Finds the SQL models, built in and the user's, and puts them in order."""

from __future__ import annotations

import keyword
import re
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Literal

from stockcast_dagster.errors import InputError
from stockcast_dagster.home import Home
from stockcast_dagster.models import registry
from stockcast_dagster.settings import load_settings
from stockcast_dagster.warehouse.sql_parsing import read_header, relations_read
from stockcast_dagster.warehouse.tables import TABLES

Layer = Literal["staging", "marts", "tests", "user"]
BUILT_IN: tuple[Layer, ...] = ("staging", "marts", "tests")

# Assets that are neither tables nor SQL models, besides the forecasting models in the settings.
OTHER_ASSETS = {*registry.BUILT_IN, registry.ENSEMBLE, "report", "google_study", "kse100_study"}


@dataclass(frozen=True)
class SqlModel:
    """One file: a view, or a test that returns offending rows."""

    name: str
    """The file's name in lower case, or its path in the home if that name was refused."""
    layer: Layer
    is_test: bool
    query: str = ""
    description: str = ""
    reads: tuple[str, ...] = ()
    """The tables and views that it selects from."""
    error: str | None = None
    """Why it cannot be built or run, if the files alone show that."""
    warn_only: bool = False
    subject: str | None = None
    """The relation that a test checks: its `subject:`, else the first one that it reads."""
    columns: dict[str, str] = field(default_factory=dict)
    """The descriptions of the columns that it introduces."""


def load_sql_models(home: Home) -> list[SqlModel]:
    """Every view after those that it reads, then the tests. A bad file only gets an `error`."""
    package = files("stockcast_sql")
    folders = [(package / layer, layer, layer == "tests") for layer in BUILT_IN]
    folders += [(home.sql, "user", False), (home.sql / "tests", "user", True)]
    settings = load_settings(home)
    taken = {*TABLES, *OTHER_ASSETS, *settings.models, *settings.model}
    tests = {
        file.name[:-4].lower()
        for folder, _, is_test in folders
        if is_test
        for file in _sql_files(folder)
    }
    models = []
    for folder, layer, is_test in folders:
        for file in _sql_files(folder):
            model = SqlModel(file.name[:-4].lower(), layer, is_test)
            if refusal := _refuse_name(model.name, taken, tests):
                place = f"sql/{'tests/' if is_test else ''}{file.name}"
                models.append(replace(model, name=place, error=f"{refusal}: rename the file"))
            else:
                taken.add(model.name)
                models.append(_read(model, file))
    views = _in_order([model for model in models if not model.is_test])
    relations = {*TABLES, *(view.name for view in views)}
    return views + [_with_subject(model, relations) for model in models if model.is_test]


def _sql_files(folder: Traversable) -> list[Traversable]:
    listed = sorted(folder.iterdir(), key=lambda file: file.name) if folder.is_dir() else []
    # Editors keep their locks and backups in hidden files.
    return [file for file in listed if re.fullmatch(r"[^.].*\.sql", file.name, re.I)]


def _refuse_name(name: str, taken: set[str], tests: set[str]) -> str | None:
    if not re.fullmatch(r"[a-z0-9_]+", name):
        return "a name may hold only the letters a to z, digits and _"
    # Dagster names a check's output after its asset and itself.
    parts = ((name[:at], name[at + 1 :]) for at, letter in enumerate(name) if letter == "_")
    if any(asset in taken and check in tests for asset, check in parts):
        return f"Dagster uses the name {name} for a check"
    if name in taken:
        return f"a table, view, test or model is already called {name}"
    if name in registry.DAGSTER_RESERVED or keyword.iskeyword(name):
        return f"Dagster reserves the name {name}"
    return None


def _read(model: SqlModel, file: Traversable) -> SqlModel:
    try:
        query = file.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        return replace(model, error=f"it cannot be read as UTF-8 text: {error}")
    description, entries = read_header(query)
    model = replace(model, query=query, description=description or f"Defined in {file.name}.")
    try:
        model = replace(model, reads=relations_read(query))
    except InputError as error:
        return replace(model, error=str(error))
    except RecursionError:
        return replace(model, error="it is nested too deeply: split it into several files")
    if not model.is_test:
        return replace(model, columns=entries)
    severity = entries.get("severity", "error").lower()
    if severity not in ("warn", "error"):
        return replace(model, error=f"its severity must be warn or error, not {severity}")
    return replace(model, warn_only=severity == "warn", subject=entries.get("subject"))


def _with_subject(test: SqlModel, relations: set[str]) -> SqlModel:
    if test.subject and test.subject.lower() not in relations:
        return replace(test, subject=None, error=f"its subject {test.subject} is no table or view")
    first = next((name for name in test.reads if name in relations), None)
    return replace(test, subject=test.subject.lower() if test.subject else first)


def _in_order(views: list[SqlModel]) -> list[SqlModel]:
    by_name = {view.name: view for view in views}
    while True:
        graph = {name: view.reads for name, view in by_name.items()}
        try:
            return [by_name[n] for n in TopologicalSorter(graph).static_order() if n in by_name]
        except CycleError as error:
            circle = error.args[1]
            reason = f"it reads itself: {' -> '.join(reversed(circle))}"
            for name in circle:
                by_name[name] = replace(by_name[name], reads=(), error=reason)
