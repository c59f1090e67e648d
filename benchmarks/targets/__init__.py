"""The groups of rows that `python -m benchmarks` prints, each measured beside its peer."""
