"""The `stockcast` command. Each subcommand imports what it needs only when it runs."""

import gc
import sys
from typing import Annotated

import typer

from stockcast_dagster.cli import forecast, prices, report, reproduce, run, sql, status, ui
from stockcast_dagster.cli.common import say, warn
from stockcast_dagster.errors import InputError, StorageError

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(run.run)
app.command()(ui.ui)
app.command("import")(prices.import_files)
app.command()(prices.add)
app.command()(prices.remove)
# A pasted query may start with a `--` comment.
app.command(context_settings={"ignore_unknown_options": True})(sql.sql)
app.command()(forecast.forecast)
app.command()(status.status)
app.command()(report.report)
app.add_typer(reproduce.app, name="reproduce")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"stockcast {version('stockcast')}")
        raise typer.Exit


@app.callback()
def stockcast(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Which forecasting model holds up, where, and whether its edge is real.

    \b
    Start with:
      stockcast run                 compare the models on the bundled sample
      stockcast import prices.csv   or on your own prices

    Exit status: 0 done, 1 some work failed and the rest is published, 2 input refused.
    """


def main() -> None:
    try:
        app(prog_name="stockcast")
    except (InputError, StorageError) as error:
        warn(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        # Otherwise Python spends up to a second looking for garbage as it exits.
        gc.freeze()
