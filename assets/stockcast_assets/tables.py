"""How an asset that is a table or a view presents itself."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import dagster as dg

from stockcast_dagster.orchestration.resources import Workspace
from stockcast_dagster.warehouse.previews import preview, read_columns
from stockcast_dagster.warehouse.tables import TABLES
from stockcast_dagster.warehouse.tables.spec import Column

Metadata = dict[str, Any]


def table_spec(
    name: str, group: str, deps: Iterable[str | dg.AssetKey] = (), kinds: Iterable[str] = ()
) -> dg.AssetSpec:
    table = TABLES[name]
    return dg.AssetSpec(
        name,
        deps=list(deps),
        description=table.description,
        group_name=group,
        kinds={"duckdb", *kinds},
        metadata={"dagster/column_schema": _schema(table.columns)},
        skippable=True,
    )


def as_table(rows: Sequence[dict[str, Any]]) -> dg.MetadataValue[Any] | str:
    """Rows of plain values. Unlike Markdown, a table shows a user's text as it is."""
    if not rows:
        return "No rows."
    schema = dg.TableSchema([dg.TableColumn(name) for name in rows[0]])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in rows], schema)


def materialized(
    workspace: Workspace, names: Iterable[str]
) -> Iterator[dg.MaterializeResult[None]]:
    """A result for each relation, with its columns, its row count and its first rows."""
    columns = read_columns(workspace.warehouse)
    for name in names:
        look = preview(workspace.warehouse, name, columns[name])
        if isinstance(look, str):
            workspace.progress.failures.append(f"SQL model {name}: {look}")
            continue
        metadata: Metadata = {"dagster/row_count": look.row_count, "preview": as_table(look.rows)}
        if name not in TABLES:
            metadata["dagster/column_schema"] = _schema(look.columns)
        yield dg.MaterializeResult(asset_key=name, metadata=metadata)


def _schema(columns: Iterable[Column]) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(*column) for column in columns])
