import pytest

from stockcast_dagster.cli.leaderboard import print_leaderboard
from stockcast_dagster.settings import DEFAULT_MODELS, DEFAULT_PERIODS
from tests.sql.homes import cell, insert

WIN = {
    "relative_rmse": 0.95,
    "relative_rmse_high": 0.98,
    "relative_rmse_low": 0.92,
    "p_value": 1e-9,
}


@pytest.fixture
def show(warehouse, capsys):
    def show(rows, **selection):
        insert(warehouse, "metrics", rows)
        warehouse.publish()
        print_leaderboard(warehouse.home, **selection)
        return capsys.readouterr().out.splitlines()

    return show


def test_each_ticker_gets_its_verdict_in_words(show):
    lines = show(
        [
            cell("AAPL", p_value=0.3),
            cell("AAPL", period="covid", n=94, p_value=0.3),
            cell("[B]X", **WIN),
            cell("NEW", n=12),
            cell("FLAT", relative_rmse=None),
            cell("OIL", "naive", relative_rmse=None),
        ]
    )
    assert {
        "AAPL: no evidence in 675 days that any model beats the naive forecast.",
        "[B]X: arima beats the naive forecast over 675 days of whole "
        "(0.950, 95% interval 0.920 to 0.980).",
        "NEW: too few test days (12) for a verdict.",
        "FLAT: no verdict, since the naive forecast has no error to compare with.",
        "OIL: only baselines were scored.",
    } <= set(lines)
    assert ["arima", "0.9900", "+1", "0.9900"] in [line.split() for line in lines]


def test_a_selection_narrows_the_rows_and_the_claim(show):
    rows = [cell("A"), cell("A", "naive"), cell("A", "lstm", **WIN), cell("B", **WIN)]
    rows.append(cell("A", period="covid", **WIN))
    text = "\n".join(show(rows, tickers=["A"], periods=["whole"], models=["arima"]))
    assert "A: no evidence in 675 days that any selected model beats" in text
    assert "\nnaive " in text
    assert not any(word in text for word in ("lstm", "B:", "covid"))


def test_other_targets_and_the_pooled_test_get_a_line(show, warehouse):
    warehouse.execute(
        "INSERT INTO pooled_tests VALUES ('whole', 'arima', 'close', 1, 675, 1e-4, 1 - 1e-4)"
    )
    lines = show([cell("A"), cell("B"), cell("A", target="high", **WIN), cell("A", horizon=20)])
    assert {
        "All tickers pooled: the naive forecast is beaten by arima in whole.",
        "The next high: a model beats the close-anchored forecast on 1 of 1 ticker tested.",
        "The close 20 sessions ahead: too few test days for a verdict.",
    } <= set(lines)


def test_500_tickers_fit_a_screen(show):
    lines = show(
        [
            cell(f"T{k}", model, period=period, **(WIN if k < 40 and model == "arima" else {}))
            for k in range(500)
            for model in DEFAULT_MODELS
            for period in DEFAULT_PERIODS
        ]
    )
    assert len(lines) <= 25
    assert any("beats the naive forecast on 40 of 500 tickers" in line for line in lines)


def test_an_empty_home_says_where_to_look(show):
    assert "skipped" in show([])[0]
