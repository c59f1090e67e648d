"""What a SQL file says of itself: its opening comment, and the relations that it reads."""

import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import duckdb

from stockcast_dagster.errors import InputError

_OPENING_COMMENT = re.compile(r"\s*(?:/\*(?P<block>.*?)\*/|(?P<lines>(?:--[^\n]*\n[ \t]*)+))", re.S)


def read_header(query: str) -> tuple[str, dict[str, str]]:
    """The opening comment's first paragraph, and the `name: text` entries that follow it."""
    comment = _OPENING_COMMENT.match(query)
    text = (comment["block"] or comment["lines"] or "") if comment else ""
    description: list[str] = []
    entries: dict[str, list[str]] = {}
    current, ended = description, False
    for line in text.strip().splitlines():
        line = line.strip().lstrip("-*").strip()
        entry = re.fullmatch(r"(\w+):\s+(.*)", line)
        if entry and (ended or entry[1] in ("severity", "subject")):
            current = entries[entry[1].lower()] = [entry[2]]
        elif line:
            current.append(line)
        elif description or entries:
            current, ended = [], True
    return " ".join(description), {name: " ".join(lines) for name, lines in entries.items()}


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1})


@lru_cache(1024)
def relations_read(query: str) -> tuple[str, ...]:
    """The tables and views that one select reads, in lower case and in order of appearance.

    DuckDB's own parser reads it, so that whatever DuckDB accepts is accepted. Nothing is run.
    """
    [(text,)] = (
        _parser().cursor().execute("SELECT json_serialize_sql(?::VARCHAR)", [query]).fetchall()
    )
    tree = json.loads(text)
    if tree.get("error_type") == "parser":
        raise InputError(f"it is not valid SQL: {tree['error_message']}")
    if tree["error"] or len(tree["statements"]) != 1:
        raise InputError("it must hold one select and nothing else (a PIVOT needs its IN list)")
    return tuple(dict.fromkeys(_relations(tree["statements"], frozenset())))


def first_paragraph(error: duckdb.Error) -> str:
    """DuckDB's message on one line, without the excerpt of the query below it."""
    return " ".join(str(error).split("\n\nLINE ")[0].split())


def _relations(node: Any, steps: frozenset[str]) -> Iterator[str]:
    """Walk a parse tree. `steps` are the CTEs in scope, which hide relations of the same name."""
    if isinstance(node, list):
        for child in node:
            yield from _relations(child, steps)
    elif isinstance(node, dict):
        if node.get("type") == "BASE_TABLE":
            schema, name = node["schema_name"].lower(), node["table_name"].lower()
            if schema or name not in steps:
                yield name if schema in ("", "main") else f"{schema}.{name}"
        if node.get("type") == "RECURSIVE_CTE_NODE":
            steps |= {node["cte_name"].lower()}
        for step in node.get("cte_map", {}).get("map", []):
            yield from _relations(step["value"], steps)
            steps |= {step["key"].lower()}
        yield from _relations([child for key, child in node.items() if key != "cte_map"], steps)
