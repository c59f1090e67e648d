import csv
import io
import json
import signal
import subprocess
import sys

import pytest

from stockcast_dagster.cli.sql import Format, sql
from stockcast_dagster.errors import InputError

PROGRAM = "import typer; from stockcast_dagster.cli.sql import sql; typer.run(sql)"


@pytest.fixture
def run(empty_home, capsys):
    def run(query, output="table"):
        sql(query, Format(output), empty_home.root)
        return capsys.readouterr().out

    return run


def test_no_query_lists_the_relations_with_descriptions(run):
    listed = {row["name"]: row["description"] for row in json.loads(run(None, "json"))}
    assert {"prices", "leaderboard", "track_record"} <= set(listed)
    assert all(listed.values())
    assert "cells" not in listed


def test_a_table_shows_text_as_it_is(run):
    lines = run("select '[red]A[/red]' as ticker, 0.5 as x, null as y, chr(27) as z").splitlines()
    assert lines[2].split() == ["[red]A[/red]", "0.5", "\\x1b"]


def test_csv_text_cannot_run_as_a_formula_but_numbers_stay_numbers(run):
    query = """select '=1+1' as "@a", '+x' b, '-x' c, ' =x' d, chr(9) || 'x' e, 'a,"b' f,
        -1.5 g, -2e-9 h, -3 i, null j, date '2020-03-16' k"""
    header, row = csv.reader(io.StringIO(run(query, "csv")))
    assert header[0] == "'@a"
    assert row[:6] == ["'=1+1", "'+x", "'-x", "' =x", "'\tx", 'a,"b']
    assert row[6:] == ["-1.5", "-2e-09", "-3", "", "2020-03-16"]


def test_json_is_strict(run):
    query = "select '=x' a, 1.5 b, ['nan'::double] c, {d: date '2020-03-16'} e, true f"
    assert json.loads(run(query, "json")) == [
        {"a": "=x", "b": 1.5, "c": [None], "e": {"d": "2020-03-16"}, "f": True}
    ]
    with pytest.raises(InputError, match="two columns named a"):
        run("select 1 a, 2 a", "json")


def test_empty_and_long_results_are_whole(run):
    assert json.loads(run("from prices", "json")) == []
    assert run("select ticker from prices", "csv").split() == ["ticker"]
    assert run("select ticker from prices").split() == ["ticker", "------"]
    assert len(json.loads(run("from range(10001)", "json"))) == 10001
    assert len(run("from range(10001)", "csv").split()) == 10002


@pytest.mark.parametrize(
    "query", ["describe leaderboard", "explain from prices", "pivot run_settings on cost_bps"]
)
def test_duckdbs_other_ways_to_read_work(run, query):
    assert len(run(query).splitlines()) >= 3


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("selec 1", "syntax error"),
        ("from leaderbord", "leaderboard"),
        ("select 'a'::int", "Conversion"),
        ("select ?", "parameter"),
        ("", "one query"),
        ("select 1; select 2", "one query"),
        ("delete from prices", "only reads"),
        ("explain analyze delete from prices", "read-only"),
        ("copy prices to '{folder}/out.csv'", "only reads"),
        ("from read_csv('{folder}/in.csv')", "only reads"),
    ],
)
def test_a_wrong_query_is_refused_and_changes_nothing(empty_home, tmp_path, capsys, query, message):
    (tmp_path / "in.csv").write_text("a\n1\n")
    before = empty_home.published.read_bytes()
    with pytest.raises(InputError, match=message):
        sql(query.format(folder=tmp_path), Format.json, empty_home.root)
    assert capsys.readouterr().out == ""
    assert empty_home.published.read_bytes() == before
    assert not (tmp_path / "out.csv").exists()


def test_an_endless_result_streams_and_a_closed_pipe_is_quiet(empty_home):
    query = "from range(1000000000000)"
    command = [sys.executable, "-c", PROGRAM, query, "--format", "csv", "--home", empty_home.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"range"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_ctrl_c_ends_a_query_quietly(empty_home):
    query = "from range(1000000000000) where sin(range) < 2"
    command = [sys.executable, "-c", PROGRAM, query, "--format", "csv", "--home", empty_home.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1] == b""
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT


def test_a_query_loads_no_heavy_library(empty_home):
    program = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {PROGRAM}"
    command = [sys.executable, "-c", program, "from leaderboard", "--home", empty_home.root]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "duckdb" in loaded
    assert not loaded & {"polars", "pandas", "numpy", "dagster"}
