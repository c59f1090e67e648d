import pytest

from stockcast_dagster.home import Home
from stockcast_dagster.warehouse.sql_models import build_views, load_sql_models, run_sql_tests
from tests.prices import make_prices
from tests.sql.homes import store


def write(warehouse, **files):
    """Write the user's files, with __ for a slash, and load the models."""
    for name, text in files.items():
        path = warehouse.home.sql / f"{name.replace('__', '/')}.sql"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_sql_models(warehouse.home)


def views(warehouse):
    return dict(warehouse.rows("SELECT view_name, comment FROM duckdb_views() WHERE NOT internal"))


def results(warehouse, models):
    return {result.name: result for result in run_sql_tests(warehouse, models)}


def test_every_built_in_view_and_column_is_described(warehouse):
    assert all(text.startswith("One row") for text in views(warehouse).values())
    assert not warehouse.rows(
        "SELECT table_name, column_name FROM duckdb_columns() "
        "WHERE NOT internal AND (comment IS NULL OR comment LIKE 'Defined in%')"
    )
    for model in load_sql_models(warehouse.home):
        if not model.is_test:
            assert set(model.columns) <= set(warehouse.frame(f"FROM {model.name}").columns)


def test_a_users_files_become_described_views_in_order(warehouse):
    models = write(
        warehouse,
        a_top="/* The user's best. */ from Z_base where n > 0; -- done",
        Z_base="\ufeff-- One row per\r\n-- model.\r\n--\r\n"
        "-- twice: Two times n,\r\n--   it's so.\r\n"
        'select model, n, 2 * n as twice, 1 as "a ""b""" from leaderboard',
    )
    assert [(m.name, m.reads) for m in models if m.layer == "user"] == [
        ("z_base", ("leaderboard",)),
        ("a_top", ("z_base",)),
    ]
    assert build_views(warehouse, models) == {}
    assert views(warehouse)["a_top"] == "The user's best."
    assert views(warehouse)["z_base"] == "One row per model."
    assert warehouse.rows("SELECT comment FROM duckdb_columns() WHERE table_name = 'a_top'") == [
        ("The model's name.",),
        ("The number of days tested.",),
        ("Two times n, it's so.",),
        ("Defined in a_top.sql.",),
    ]


@pytest.mark.parametrize(
    ("query", "reads"),
    [
        ("with prices as (from prices) from prices", {"prices"}),
        ("with metrics as (select 1) from metrics", set()),
        ("with metrics as (select 1) from main.metrics", {"metrics"}),
        ("from (with prices as (select 1) from prices), prices, range(3)", {"prices"}),
        ("with recursive mine as (select 1 union select 1 from mine) from mine", set()),
        ("select (select 1 from models), 'from skipped' from METRICS", {"models", "metrics"}),
        ("pivot metrics on model in ('naive') using first(n)", {"metrics"}),
    ],
)
def test_lineage(tmp_path, query, reads):
    home = Home(tmp_path)
    home.create()
    (home.sql / "mine.sql").write_text(query)
    [model] = [model for model in load_sql_models(home) if model.layer == "user"]
    assert (set(model.reads), model.error) == (reads, None)


def test_each_bad_file_fails_alone_with_its_reason(warehouse):
    store(warehouse, "A", make_prices(60))
    warehouse.home.settings.write_text('[model.ridge]\nestimator = "sklearn.linear_model.Ridge"')
    bad = {
        "typo": ("selec 1", "not valid SQL"),
        "blank": ("-- nothing yet", "one select"),
        "two": ("select 1; drop table prices", "one select"),
        "writes": ("delete from prices", "one select"),
        "unknown": ("select nope from prices", "nope"),
        "latin": ("select 'é'".encode("latin-1"), "UTF-8"),
        "follower": ("from unknown", "reads unknown"),
        "ping": ("from pong", "reads itself"),
        "pong": ("from ping", "reads itself"),
    }
    refused = ["Prices", "leaderboard", "arima", "ridge", "class", "my view", "o'x"]
    files = {name: text for name, (text, _) in bad.items()} | dict.fromkeys(refused, "select 1")
    failures = build_views(warehouse, write(warehouse, order="from prices", **files))
    assert set(failures) == {*bad, *(f"sql/{name}.sql" for name in refused)}
    assert all(reason in failures[name] for name, (_, reason) in bad.items())
    assert warehouse.rows('SELECT count(*) FROM "order"') == [(60,)]
    assert warehouse.rows("SELECT count(*) FROM leaderboard") == [(3,)]


def test_views_follow_their_files(warehouse):
    build_views(warehouse, write(warehouse, edited="select 1", gone="select 1", broken="select 1"))
    (warehouse.home.sql / "gone.sql").unlink()
    failures = build_views(warehouse, write(warehouse, edited="select 2", broken="select nope"))
    assert list(failures) == ["broken"]
    assert warehouse.rows("FROM edited") == [(2,)]
    assert not {"gone", "broken"} & set(views(warehouse))


def test_nothing_is_written_when_no_file_changed(warehouse):
    models = write(warehouse, good="select 1", bad="select nope")
    failures = build_views(warehouse, models)
    warehouse.publish()
    before = warehouse.home.work.read_bytes()
    assert build_views(warehouse, load_sql_models(warehouse.home)) == failures
    run_sql_tests(warehouse, models)
    warehouse.publish()
    assert warehouse.home.work.read_bytes() == before


def test_an_interrupted_build_is_finished_by_the_next(warehouse):
    warehouse.execute("DROP VIEW trading")
    assert build_views(warehouse, load_sql_models(warehouse.home)) == {}
    assert "trading" in views(warehouse)


def test_a_users_tests_report_offending_rows(warehouse):
    store(warehouse, "A", make_prices(60))
    found = results(
        warehouse,
        write(
            warehouse,
            tests__passes="from prices where close < 0;",
            tests__warns="-- Few days.\n-- severity: warn\nselect ticker, null as x from metrics",
            tests__named="-- subject: leaderboard\nfrom metrics",
            tests__crashes="from prices where ticker::int > 0",
            tests__astray="-- subject: nowhere\nselect 1",
            tests__loud="-- severity: loud\nselect 1",
        ),
    )
    assert (found["passes"].passed, found["passes"].subject) == (True, "prices")
    warns = found["warns"]
    assert (warns.offending, warns.example, warns.warn_only) == (3, "ticker=A, x=NULL", True)
    assert (found["named"].subject, found["named"].warn_only) == ("leaderboard", False)
    assert {name for name in found if found[name].error} == {"crashes", "astray", "loud"}


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("each_cell_is_ranked_once", "INSERT INTO metrics FROM metrics LIMIT 1"),
        ("models_share_their_test_days", "UPDATE metrics SET n = n - 1 WHERE model = 'drift'"),
        ("verdicts_agree_with_errors", "UPDATE metrics SET p_value = 0, relative_rmse = 2"),
        ("forecasts_are_sound", "UPDATE forecasts SET origin_date = date"),
        ("forecasts_are_sound", "UPDATE forecasts SET lower_95 = upper_80"),
        ("each_forecast_is_issued_once", "INSERT INTO issued_forecasts (ticker) VALUES (1), (1)"),
    ],
)
def test_each_built_in_test_catches_its_fault_and_no_other(warehouse, name, damage):
    store(warehouse, "A", make_prices(120))
    warehouse.execute(damage)
    found = results(warehouse, load_sql_models(warehouse.home))
    assert [result.name for result in found.values() if not result.passed] == [name]
    assert found[name].offending
