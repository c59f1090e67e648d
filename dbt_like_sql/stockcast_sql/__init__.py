"""The built-in SQL models and tests: one select per file."""
