"""The schedule and the sensors that keep a home current with no one touching it."""

import dagster as dg
import requests

from stockcast_dagster.errors import InputError
from stockcast_dagster.evaluation.study import digest
from stockcast_dagster.home import Home
from stockcast_dagster.ingest.inbox import file_state, waiting_files
from stockcast_dagster.orchestration.instance import fail_dead_runs
from stockcast_dagster.orchestration.partitions import register_partitions
from stockcast_dagster.settings import Schedule, load_settings
from stockcast_dagster.warehouse.reading import read_published
from stockcast_dagster.warehouse.store import is_idle

REFRESH = "refresh"
LOAD = "load_prices"
SENSOR_SECONDS = 15
WEBHOOK_SECONDS = 10
RUNNING = dg.DefaultSensorStatus.RUNNING


def daily_schedule(settings: Schedule) -> dg.ScheduleDefinition:
    try:
        return dg.ScheduleDefinition(
            name="daily_refresh",
            description="Loads new prices, redoes what is stale, and issues the next forecasts.",
            job_name=REFRESH,
            cron_schedule=settings.cron,
            execution_timezone=settings.timezone,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise InputError(
            f"In stockcast.toml, schedule.cron = {settings.cron!r} is not a cron line. "
            'It has five fields, such as "0 6 * * *".'
        ) from None


def sensors(home: Home, loaded: Schedule) -> list[dg.SensorDefinition]:
    @dg.sensor(job_name=LOAD, minimum_interval_seconds=SENSOR_SECONDS, default_status=RUNNING)
    def partitions(context: dg.SensorEvaluationContext) -> dg.RunRequest | None:
        """Keeps the partitions equal to the home's tickers and periods, and ends dead runs."""
        fail_dead_runs(context.instance, home)
        periods = list(load_settings(home).periods)
        seen = digest(file_state(home.published), periods)
        # A run in progress may have tickers that it has not published yet.
        if seen == context.cursor or not is_idle(home):
            return None
        context.update_cursor(seen)
        tickers = []
        if home.published.exists():
            with read_published(home) as published:
                listed = "SELECT ticker FROM ticker_status WHERE last_date IS NOT NULL ORDER BY 1"
                tickers = [ticker for (ticker,) in published.rows(listed)]
        if not tickers:
            return dg.RunRequest(run_key="first load")
        register_partitions(context.instance, tickers, periods)
        return None

    @dg.sensor(job_name=REFRESH, minimum_interval_seconds=SENSOR_SECONDS, default_status=RUNNING)
    def inbox(context: dg.SensorEvaluationContext) -> dg.RunRequest | None:
        """Starts a refresh once the files in inbox/ have stopped changing."""
        files = sorted((path.name, state) for path, state in waiting_files(home).items())
        seen, before = digest(files), context.cursor
        if before == f"{seen} requested":
            return None
        settled = files and before == seen
        context.update_cursor(f"{seen} requested" if settled else seen)
        return dg.RunRequest() if settled else None

    @dg.run_failure_sensor(minimum_interval_seconds=SENSOR_SECONDS, default_status=RUNNING)
    def webhook(context: dg.RunFailureSensorContext) -> None:
        """Calls `schedule.webhook` when a run that no one started fails."""
        run = context.dagster_run
        try:
            address = load_settings(home).schedule.webhook
        except InputError:
            # The run may have failed for just that reason.
            address = loaded.webhook
        if address and {"dagster/schedule_name", "dagster/sensor_name"} & run.tags.keys():
            steps = [event.step_failure_data.error for event in context.get_step_failure_events()]
            reasons = [error.message.partition(": ")[2].strip() for error in steps if error]
            call_webhook(address, run.run_id, "\n".join(reasons) or context.failure_event.message)

    return [partitions, inbox, webhook]


def call_webhook(address: str, run_id: str, reason: str | None) -> None:
    message = {"text": f"A Stockcast refresh failed.\n{reason or ''}".strip(), "run_id": run_id}
    try:
        requests.post(address, json=message, timeout=WEBHOOK_SECONDS).raise_for_status()
    except requests.RequestException as error:
        # The address often holds a secret, and the error's own text repeats it.
        status = error.response.status_code if error.response is not None else type(error).__name__
        raise RuntimeError(f"The webhook was not delivered: {status}.") from None
