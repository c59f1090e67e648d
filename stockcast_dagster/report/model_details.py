"""Lays out a stored model's `params`, which may be any JSON object."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from stockcast_dagster.report.formats import MISSING

LONGEST_LIST = 24


class Details(NamedTuple):
    facts: list[tuple[str, str]]
    settings: list[tuple[str, str]]
    importances: list[tuple[str, float]]
    loss_curve: dict[str, list[float | None]] | None


def details(params: str | None) -> Details:
    values = json.loads(params or "{}")
    settings = values.pop("settings", {})
    importances, curve = [], None
    if _holds(values.get("importances"), int | float):
        importances = sorted(values.pop("importances").items(), key=lambda item: -item[1])
        values.pop("inputs", None)
    if _holds(values.get("loss_curve"), list) and "epoch" in values["loss_curve"]:
        curve = values.pop("loss_curve")
    return Details([*_flat(values, "")], [*_flat(settings, "")], importances, curve)


def _holds(mapping: Any, kind: Any) -> bool:
    return isinstance(mapping, dict) and all(isinstance(item, kind) for item in mapping.values())


def _flat(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flat(item, f"{path}.{key}" if path else key)
    else:
        yield path, _text(value)


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        gap = "\n" if any(isinstance(item, dict | list) for item in value) else ", "
        more = [f"and {len(value) - LONGEST_LIST:,} more"] if len(value) > LONGEST_LIST else []
        return gap.join([*map(_text, value[:LONGEST_LIST]), *more]) or MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    return MISSING if value is None else str(value)
