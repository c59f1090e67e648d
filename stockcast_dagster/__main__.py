"""`python -m stockcast_dagster` is the `stockcast` command."""

from stockcast_dagster.cli.main import main

if __name__ == "__main__":
    main()
