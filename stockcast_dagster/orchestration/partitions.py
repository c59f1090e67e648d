"""Dagster's ticker x period partitions."""

from collections.abc import Collection

import dagster as dg

from stockcast_dagster.warehouse.partitions import Key

PARTITIONS = dg.MultiPartitionsDefinition(
    {name: dg.DynamicPartitionsDefinition(name=name) for name in Key._fields}
)


def partition_key(key: Key) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey(key._asdict())


def parse_key(text: str) -> Key:
    return Key(**PARTITIONS.get_partition_key_from_str(text).keys_by_dimension)


def register_partitions(
    instance: dg.DagsterInstance, tickers: Collection[str], periods: Collection[str]
) -> None:
    """Make Dagster's partitions exactly these."""
    for dimension, wanted in zip(Key._fields, (tickers, periods), strict=True):
        known = set(instance.get_dynamic_partitions(dimension))
        if new := [name for name in wanted if name not in known]:
            instance.add_dynamic_partitions(dimension, new)
        for name in known.difference(wanted):
            instance.delete_dynamic_partition(dimension, name)
