"""The rules between `raw_prices` and `prices`. Each takes bars and adds its findings to a list."""
