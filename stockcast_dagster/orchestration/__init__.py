"""Runs the library against a home: loading, planning, workers, publishing and Dagster's events."""
