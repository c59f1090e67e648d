"""Every model by name, and the ones that the settings switch on."""

from __future__ import annotations

import keyword
import re
from pkgutil import resolve_name

from stockcast_dagster.errors import InputError, suggest
from stockcast_dagster.models.contract import Model
from stockcast_dagster.models.plugins import installed_plugins, load_plugin, load_regressor
from stockcast_dagster.settings import Section, Settings, parse_section

# A module is imported only when the settings name its model.
BUILT_IN = {
    "naive": "baselines:Naive",
    "drift": "baselines:Drift",
    "close_anchored": "baselines:CloseAnchored",
    "range": "range:Range",
    "arima": "arima:Arima",
    "ar_rf": "trees:ArRf",
    "ar_dnn": "networks:ArDnn",
    "decision_tree": "trees:DecisionTree",
    "random_forest": "trees:RandomForest",
    "lstm": "networks:Lstm",
    "gru": "networks:Gru",
    "adaboost": "trees:AdaBoost",
    "svr": "svr:Svr",
    "arima_dnn": "hybrid:ArimaDnn",
}
# It combines the others' forecasts, so it has no class.
ENSEMBLE = "ensemble"

# These appear beside the models in `skipped` and `failures`.
OTHER_WORK = {"stationarity", "volatility", "ewma", "garch", "har", "vol_ensemble"}

# Dagster refuses these names, and Python's keywords.
DAGSTER_RESERVED = {
    "arg_dict", "bool", "conf", "config", "context", "dict", "float", "input", "input_arg_dict",
    "int", "meta", "output", "output_arg_dict", "str", "type",
}  # fmt: skip


def is_builtin(name: str) -> bool:
    return name in BUILT_IN or name == ENSEMBLE


def builtin_class(name: str) -> type[Model]:
    return resolve_name(f"stockcast_dagster.models.{BUILT_IN[name]}")


def build_models(settings: Settings) -> dict[str, Model]:
    """The models that run, less the ensemble. Every `[model.NAME]` table is checked.

    They are `settings.models`, then the baselines, then each model of the user's own that has a
    table but is not listed.
    """
    always = ["naive", "drift"]
    if {"high", "low"} & set(settings.targets):
        always += ["close_anchored", "range"]
    own = [name for name in settings.model if not is_builtin(name)]
    running = dict.fromkeys([*settings.models, *always, *own])
    plugins = installed_plugins()
    models = {}
    for name in running | dict.fromkeys(settings.model):
        table = settings.model.get(name, {})
        providers = [f"the package {plugin.package}" for plugin in plugins.get(name, [])]
        if "estimator" in table and (is_builtin(name) or not providers):
            providers.append(f"[model.{name}] in stockcast.toml")
        if is_builtin(name):
            providers.insert(0, "Stockcast")
        if len(providers) > 1:
            raise InputError(
                f"The model name {name} is used by {' and by '.join(providers)}. "
                "Rename or remove your own model."
            )
        if not providers:
            known = [*BUILT_IN, ENSEMBLE, *plugins, *(other for other in own if other != name)]
            raise InputError(
                f"In stockcast.toml, unknown model {name!r}. {suggest(name, known)} "
                "A model of your own needs an `estimator` in its table, or an installed plug-in."
            )
        _check_name(name)
        if name == ENSEMBLE:
            parse_section(Section, table, "model", name)
        elif name in BUILT_IN:
            models[name] = parse_section(builtin_class(name), table, "model", name)
        elif name in plugins:
            models[name] = load_plugin(plugins[name][0], table)
        else:
            models[name] = load_regressor(name, table)
    for name in running:
        if name in models and not set(models[name].targets) & set(settings.targets):
            wanted = " or ".join(models[name].targets)
            raise InputError(f"In stockcast.toml, the model {name} needs {wanted} in `targets`.")
    return {name: model for name, model in models.items() if name in running}


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
        raise InputError(
            f"{name!r} cannot name a model. Use a lower-case letter, then up to 63 lower-case "
            "letters, digits or underscores."
        )
    if name in DAGSTER_RESERVED or keyword.iskeyword(name):
        raise InputError(f"{name!r} cannot name a model: Dagster reserves it. Choose another.")
    if name in OTHER_WORK:
        raise InputError(f"The model name {name} is used by Stockcast. Rename your own model.")
