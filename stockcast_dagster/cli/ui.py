"""`stockcast ui`."""

import os
import socket
import sys
from typing import Annotated

import typer

from stockcast_dagster.cli.common import HomeOption, say, warn
from stockcast_dagster.errors import InputError
from stockcast_dagster.home import HOME_VARIABLE, Home

HOST = "127.0.0.1"


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 3000,
    home: HomeOption = None,
) -> None:
    """Start the Dagster UI and the daily schedule, on this machine only.

    \b
    Example:
      stockcast ui --port 3001
    """
    from stockcast_dagster.definitions import build_definitions
    from stockcast_dagster.orchestration.instance import open_instance
    from stockcast_dagster.orchestration.loading import load_prices, stored_tickers
    from stockcast_dagster.orchestration.partitions import register_partitions
    from stockcast_dagster.orchestration.publishing import publish
    from stockcast_dagster.settings import load_settings
    from stockcast_dagster.warehouse.store import open_warehouse

    place = Home(home)
    build_definitions(place)
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(
            f"Cannot listen on port {port}: {reason}. Choose another with --port."
        ) from None
    settings = load_settings(place)
    with open_warehouse(place, warn) as warehouse, open_instance(place) as instance:
        loaded = load_prices(warehouse, settings, fetch=False)
        failures = [f"{name}: {reason}" for name, reason in loaded.failures.items()]
        for message in [*loaded.messages, *failures, *publish(warehouse, settings)]:
            warn(message)
        register_partitions(instance, stored_tickers(warehouse), settings.periods)
    schedule = settings.schedule
    say(f"Starting http://{HOST}:{port}, with a refresh at '{schedule.cron}' {schedule.timezone}.")
    say("It answers in a few seconds. Ctrl-C stops it.")
    os.environ.update({HOME_VARIABLE: str(place.root), "DAGSTER_HOME": str(place.dagster)})
    # Dagster would read a .env or a dagster.yaml in the current folder.
    os.chdir(place.dagster)
    options = ["-m", "stockcast_dagster.definitions", "-h", HOST, "-p", str(port)]
    # It recommends `dg dev`, which needs a project in the layout of Dagster's own scaffold.
    python = [sys.executable, "-W", "ignore:Function `dev_command`"]
    os.execv(sys.executable, [*python, "-m", "dagster", "dev", "--log-level", "warning", *options])
