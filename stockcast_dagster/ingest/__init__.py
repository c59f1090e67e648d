"""Turns files, vendors' replies and the sample into clean daily bars. It stores nothing."""
