"""`stockcast ui` with its real daemon, a real browser and a fake vendor."""

import datetime as dt
import json
import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import dagster as dg
import numpy as np
import requests

from tests.browser import chromium, open_tab
from tests.desk import wait_for
from tests.fake_vendors import FakeVendors
from tests.prices import make_prices

NEVER = {"cron": "0 0 29 2 *"}
PATIENCE_MS = 120_000


@contextmanager
def serving(desk, environment=()):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command, address = desk.command("ui", "--port", port), f"http://127.0.0.1:{port}"

    def answers():
        assert server.poll() is None
        with suppress(requests.ConnectionError):
            return requests.get(f"{address}/server_info").ok

    with subprocess.Popen(
        command, env=os.environ | dict(environment), start_new_session=True
    ) as server:
        try:
            wait_for(answers)
            yield address
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@contextmanager
def listening():
    """A webhook's address, and the messages that it gets."""
    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook", messages
        server.shutdown()


def test_a_partition_is_materialized_from_the_browser_and_shows_its_figure(desk):
    desk.configure(schedule=NEVER)
    desk.load(A=make_prices(200), B=make_prices(200, seed=1))
    with chromium() as browser, serving(desk) as address, open_tab(browser, 1500, 1000) as tab:
        page = tab.page
        page.set_default_timeout(PATIENCE_MS)
        # The UI asks its makers' site for news.
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.add_init_script("localStorage.setItem('communityNux', '1')")
        page.goto(f"{address}/assets/forecasts?view=partitions&partition=whole%7CA")
        page.get_by_role("button", name="Materialize").first.click()
        page.get_by_role("button", name="Confirm").click()
        page.get_by_role("button", name="Launch 1 run").click()
        page.get_by_text("Launched run").wait_for()
        with desk.instance() as instance:
            wait_for(lambda: any(run.is_finished for run in instance.get_runs()))
            assert [run.is_success for run in instance.get_runs()] == [True]
        assert desk.rows("SELECT ticker, count(*) FROM leaderboard GROUP BY ALL") == [("A", 4)]

        page.reload()
        page.get_by_text("[Show Markdown]").click()
        figure = page.get_by_role("dialog").locator("img[src^='data:image/']")
        assert figure.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
        page.goto(f"{address}/assets/period_prices?view=checks")
        page.get_by_text("Succeeded").first.wait_for()


def test_the_daemon_refreshes_and_reports_with_no_one_touching_it(desk):
    # They end three weekdays ago, so the symbol is neither inactive nor still trading.
    bars = make_prices(195, start=np.busday_offset(dt.date.today(), -197, roll="backward"))
    with FakeVendors() as vendors, listening() as (hook, messages):
        vendors.bars["GOOD"] = bars
        desk.configure(
            models=["naive"],
            schedule={"cron": "* * * * *", "webhook": hook},
            ticker={name: {"vendor": "tiingo"} for name in ("GOOD", "MISSING")},
        )
        with serving(desk, vendors.environment), desk.instance() as instance:

            def about_scheduled_runs():
                scheduled = dg.RunsFilter(tags={"dagster/schedule_name": "daily_refresh"})
                return [
                    each for each in messages if each["run_id"] in instance.get_run_ids(scheduled)
                ]

            assert "MISSING" in wait_for(about_scheduled_runs, 400)[0]["text"]
            issued = desk.rows("SELECT DISTINCT ticker, origin_date FROM issued_forecasts")
            assert issued == [("GOOD", bars["date"][-1])]
            assert (desk.home.report / "index.html").exists()


def test_a_dropped_file_and_a_new_period_appear_without_a_restart(desk):
    desk.configure(models=["naive"], schedule=NEVER)
    with serving(desk), desk.instance() as instance:
        desk.configure({"spring": {"end": dt.date(2018, 6, 1)}}, models=["naive"], schedule=NEVER)
        wait_for(lambda: "spring" in instance.get_dynamic_partitions("period"))
        make_prices(200).write_csv(desk.home.inbox / "dropped.csv")
        wait_for(lambda: any(run.is_finished for run in instance.get_runs()))
        assert instance.get_dynamic_partitions("ticker") == ["DROPPED"]
        scored = desk.rows("SELECT DISTINCT ticker, period FROM metrics ORDER BY ALL")
        assert scored == [("DROPPED", "spring"), ("DROPPED", "whole")]
