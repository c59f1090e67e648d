"""The Dagster asset definitions: thin, one file per stage."""
