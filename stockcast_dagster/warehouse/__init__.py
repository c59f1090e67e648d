"""The only code that opens DuckDB: the working file, the published one and the fitted models."""
