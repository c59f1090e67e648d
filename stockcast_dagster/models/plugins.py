"""Loads users' own models. One whose code is broken fails alone, when it is asked to work."""

from __future__ import annotations

import hashlib
import inspect
import pickle
import sys
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, ClassVar, NoReturn

from stockcast_dagster.errors import InputError, describe
from stockcast_dagster.models.bars import Bars
from stockcast_dagster.models.contract import Choice, Model, Task
from stockcast_dagster.models.regressor import Regressor, regressor_class
from stockcast_dagster.settings import Target, parse_section

GROUP = "stockcast.models"


@dataclass(frozen=True)
class Plugin:
    entry: EntryPoint
    package: str
    """The name and version of the distribution that declares it."""


class Broken(Model):
    """A model of your own that could not be loaded."""

    needs_logs: ClassVar[bool] = False

    reason: str

    def choose(self, bars: Bars, target: Target, seed: int) -> NoReturn:
        raise ImportError(self.reason)

    def fit(self, bars: Bars, task: Task, choice: Choice) -> NoReturn:
        raise ImportError(self.reason)

    def load(self, data: bytes) -> NoReturn:
        raise ImportError(self.reason)


def installed_plugins() -> dict[str, list[Plugin]]:
    """The entry points by name. None of them is imported."""
    plugins: dict[str, list[Plugin]] = {}
    for entry in entry_points(group=GROUP):
        package = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module
        plugins.setdefault(entry.name, []).append(Plugin(entry, package))
    return plugins


def load_plugin(plugin: Plugin, table: dict[str, Any]) -> Model:
    try:
        found = plugin.entry.load()
        if not (isinstance(found, type) and issubclass(found, Model)):
            raise TypeError(f"it is not a subclass of {Model.__module__}.Model")
        if inspect.isabstract(found):
            raise TypeError(f"it lacks {' and '.join(sorted(found.__abstractmethods__))}")
        model = parse_section(found, table, "model", plugin.entry.name)
        model._provenance = f"{plugin.package} {_source_digest(found)}"
        # The coordinator makes these calls for every model, so they must not fail there.
        pickle.dumps(model)
        model.identity()
        model.description()
        if not isinstance(model.library, str):
            raise TypeError("its `library` is not text")
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        return Broken(
            reason=f"cannot load {plugin.entry.value} from {plugin.package}: {describe(error)}"
        )
    return model


def load_regressor(name: str, table: dict[str, Any]) -> Model:
    model = parse_section(Regressor, table, "model", name)
    try:
        model.check(f"model.{name}")
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        return Broken(reason=f"cannot load {model.path}: {describe(error)}")
    found = regressor_class(model.path)
    packages = sorted({"sklearn", found.__module__.partition(".")[0]})
    versions = (f"{name} {getattr(sys.modules[name], '__version__', '')}" for name in packages)
    model._provenance = " ".join([*versions, _source_digest(found)])
    return model


def _source_digest(cls: type) -> str:
    """It changes when the class's file is edited, which a version number often does not."""
    file = getattr(inspect.getmodule(cls), "__file__", None)
    source = Path(file).read_bytes() if file and Path(file).is_file() else b""
    return hashlib.sha256(source).hexdigest()[:16]
