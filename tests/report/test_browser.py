import math
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from stockcast_dagster.report.page import write_report
from tests.browser import chromium, open_tab
from tests.report.homes import ODD, repeat_tickers

SERIES = (
    "(e, name) => echarts.getInstanceByDom(e).getOption().series.find(s => s.name == name).data"
)
ZOOM = (
    "e => echarts.getInstanceByDom(e).getOption().dataZoom.map(z => z.endValue - z.startValue)[0]"
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def tab(browser, home):
    with open_tab(browser) as opened:
        yield opened
        assert not opened.errors
        assert all(url.startswith(home.report.as_uri()) for url in opened.requests)


def choose(page, name, value):
    page.locator(f"select[name={name}]:visible").select_option(value)
    if name == "ticker":
        expect(page.locator("h1:visible")).to_have_text(value)


def rows(page, label):
    table = page.get_by_role("region", name=label)
    cells = table.locator("tbody tr:visible").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    )
    return {first: rest for first, *rest in cells}


def chart(page, name):
    element = page.locator(f"[data-drawing={name}]:visible")
    expect(element.locator("canvas").first).to_be_visible()
    return element


def test_the_overview_has_the_numbers_of_sql(tab, database, home):
    tab.page.goto(write_report(database, home).as_uri())
    for target, horizon in [("close", 1), ("high", 5)]:
        choose(tab.page, "question", f"{target}-{horizon}")
        expected = database.execute(
            "SELECT model, list(format('{:.3f}', median_relative_rmse) "
            "ORDER BY list_position(['pre_covid', 'covid_crash', 'whole'], period)) "
            "FROM model_summary WHERE target = ? AND horizon = ? GROUP BY model",
            [target, horizon],
        ).fetchall()
        shown = rows(tab.page, "Models by period")
        assert {model: [cell[:5] for cell in shown[model]] for model in shown} == dict(expected)
    assert len(tab.requests) == 1


def test_switching_ticker_and_period_shows_the_numbers_of_sql(tab, database, home):
    page = tab.page
    page.goto(write_report(database, home).as_uri())
    for ticker, period in [("WALK", "whole"), ("WALK", "covid_crash"), (ODD, "pre_covid")]:
        choose(page, "ticker", ticker)
        choose(page, "period", period)
        cell = "ticker = ? AND period = ? AND target = 'close' AND horizon = 1"
        expected = database.execute(
            "SELECT model, [format('{:.3f}', relative_rmse), format('{:.2f}%', 100 * mape)] "
            f"FROM leaderboard WHERE {cell}",
            [ticker, period],
        ).fetchall()
        shown = rows(page, "Leaderboard")
        assert {model: [shown[model][1], shown[model][6]] for model in shown} == dict(expected)

        page.get_by_role("button", name="drift").click()
        stored = database.sql(
            f"FROM forecasts WHERE {cell} AND model = 'drift' ORDER BY date",
            params=[ticker, period],
        ).pl()
        for name in ("Actual", "Forecast"):
            drawn = chart(page, "forecasts").evaluate(SERIES, name)
            assert drawn == pytest.approx(stored[name.lower()].to_list(), rel=1e-6)
        expect(page.locator("[data-shows=tested]")).to_contain_text(
            f"{stored['date'][0]} to {stored['date'][-1]}"
        )
        gain = chart(page, "gain").evaluate(SERIES, "Gain")[-1]
        assert math.sqrt(1 - gain) == pytest.approx(float(shown["drift"][1]), abs=6e-4)

        breaches = database.execute(
            "SELECT log_return FROM risk_forecasts WHERE ticker = ? AND period = ? "
            "AND model = 'vol_ensemble' AND log_return < var_99 ORDER BY date",
            [ticker, period],
        ).fetchall()
        drawn = chart(page, "breaches").evaluate(SERIES, "Breach")
        assert [(pytest.approx(v),) for v in drawn if not math.isnan(v)] == breaches
    assert rows(page, "Live track record")["drift"][0] == "2"
    assert len(chart(page, "record").evaluate(SERIES, "Actual")) == 2
    assert len(tab.requests) == 1


def test_names_and_reasons_show_as_text(tab, database, home):
    page, markup = tab.page, "</script><i>'\"&amp;{a}"
    for table in ("metrics", "forecasts", "models", "period_prices", "risk_forecasts"):
        database.execute(f"UPDATE {table} SET period = ? WHERE period = 'whole'", [markup])
    database.execute("INSERT INTO failures VALUES ($1, $2, $2, 'close', $2)", [ODD, markup])
    page.goto(write_report(database, home).as_uri())
    page.get_by_role("link", name=ODD).first.click()
    expect(page.locator("h1:visible")).to_have_text(ODD)
    assert page.title().startswith(ODD)
    choose(page, "period", markup)
    expect(page.locator(".notice:visible")).to_have_text(f"Failed: {markup} (close: {markup})")
    chart(page, "candles").press("ArrowLeft")
    expect(page.locator(".tip:visible")).to_contain_text(markup)
    page.reload()
    expect(page.locator("select[name=period]")).to_have_value(markup)
    page.go_back()
    expect(page.locator("h1:visible")).to_have_text("Forecast report")


def test_a_chart_reads_and_zooms_by_keyboard_and_on_hover(tab, database, home):
    tab.page.goto(f"{write_report(database, home).as_uri()}#ticker=WALK&model=naive")
    forecasts = chart(tab.page, "forecasts")
    [(day, actual, lower)] = database.execute(
        "SELECT date, actual, lower_95 FROM forecasts WHERE (ticker, period, model, target, "
        "horizon) = ('WALK', 'whole', 'naive', 'close', 1) ORDER BY date DESC LIMIT 1 OFFSET 1"
    ).fetchall()
    before = forecasts.evaluate(ZOOM)
    forecasts.press("ArrowLeft")
    forecasts.press("+")
    assert forecasts.evaluate(ZOOM) == pytest.approx(before / 2, abs=1)
    tip = forecasts.locator(".tip")
    expect(tip).to_contain_text(f"{day} Actual {actual:.2f}")
    expect(tip).to_contain_text(f"95% range {lower:.2f}")
    forecasts.hover()
    expect(tip).not_to_contain_text(str(day))


def test_every_view_fits_a_dark_phone(tab, database, home):
    page = tab.page
    page.set_viewport_size({"width": 360, "height": 740})
    address = write_report(database, home).as_uri()
    for view, text in [
        ({"view": "overview"}, "What comes next?"),
        ({"view": "tickers"}, "Models by ticker in whole"),
        ({"ticker": "NEW"}, "Skipped:"),
        ({"ticker": "FLAT"}, "Only the baselines have results"),
        ({"ticker": "WALK"}, "repaired"),
        ({"ticker": "../CLOSES"}, "No evidence in"),
        ({"ticker": "../CLOSES", "question": "high-5"}, "No model has results here"),
        ({"ticker": "GONE"}, "This report has no ticker GONE"),
    ]:
        page.goto(f"{address}#{urlencode(view)}")
        expect(page.locator("main")).to_contain_text(text, use_inner_text=True)
        for element in page.locator(".chart:visible").all():
            expect(element.locator("canvas").first).to_be_visible()
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 20, 26)")


def test_a_large_report_loads_a_view_only_when_it_is_opened(tab, database, home):
    page = tab.page
    repeat_tickers(database, 21)
    page.goto(write_report(database, home).as_uri())
    assert len(tab.requests) == 1
    page.get_by_role("link", name="Tickers").click()
    page.get_by_label("Find").fill("walk.")
    assert list(rows(page, "Models by ticker")) == ["WALK.1", "WALK.2", "WALK.3"]
    page.get_by_role("link", name="WALK.2").first.click()
    chart(page, "candles")
    assert len(tab.requests) == 3

    shutil.rmtree(home.report / "views")
    page.locator("select[name=ticker]").select_option("WALK")
    expect(page.get_by_role("alert")).to_contain_text("stockcast report --ticker")
    tab.errors[:] = [error for error in tab.errors if "ERR_FILE_NOT_FOUND" not in error]
