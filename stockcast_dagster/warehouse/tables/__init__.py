"""The stored tables. These definitions create them, comment them and make their reference."""

from stockcast_dagster.warehouse.tables import live, prices, results, studies
from stockcast_dagster.warehouse.tables.spec import Table

TABLES: dict[str, Table] = {
    table.name: table for module in (prices, results, live, studies) for table in module.TABLES
}
