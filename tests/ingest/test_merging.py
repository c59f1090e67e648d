from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx

from stockcast_dagster.errors import InputError
from stockcast_dagster.ingest.files.reader import ReadOptions
from stockcast_dagster.orchestration.importing import read_file
from stockcast_dagster.orchestration.tickers import refuse_if_none_is_left
from tests.fake_vendors import adjusted, split_adjusted
from tests.ingest.desk import bars
from tests.prices import make_prices

WALK = make_prices(300, seed=1)["close"].to_numpy()


def test_one_constant_factor_is_a_restatement(desk):
    desk.deliver(bars([100, 102, 104, 106], volume=[10] * 4))
    loaded = desk.deliver(bars([51, 52, 53, 54], 1, volume=[20] * 4))
    assert desk.column() == [50, 51, 52, 53, 54]
    assert desk.column("volume") == [20] * 5
    assert desk.column(table="raw_prices") == [100, 51, 52, 53, 54]
    assert desk.column(table="price_revisions") == [102, 104, 106]
    assert desk.issues() == [("restatement", "repaired")]
    assert "X, 2021-03-02 to 2021-03-05: 1 new bars, 3 changed, 0 dropped" in loaded.messages[0]


def test_a_restatement_is_found_through_rounding_and_a_correction(desk):
    later = (WALK / 3).round(2)
    later[290] *= 1.02
    desk.deliver(bars(WALK[:295].round(2)), bars(later[280:], 280))
    assert desk.column()[:280] == approx(WALK[:280].round(2) / 3, rel=1e-12)
    assert desk.issues() == [("restatement", "repaired"), ("correction", "repaired")]


def test_an_older_file_is_brought_to_the_stored_basis(desk):
    desk.deliver(bars([51, 52, 53, 54], 1), bars([100, 102, 104, 106]))
    assert desk.column() == [50, 51, 52, 53, 54]


def test_a_dividend_rescales_only_earlier_adjusted_closes(desk):
    closes = [100, 102, 104, 106]
    desk.deliver(bars(closes, adj_close=closes))
    desk.deliver(bars([104, 106, 107], 2, adj_close=[102.96, 104.94, 107]))
    assert desk.column() == [*closes, 107]
    assert desk.column("adj_close") == approx([99, 100.98, 102.96, 104.94, 107])
    assert desk.issues() == [("dividend", "repaired")]


@pytest.mark.parametrize("step", [0.001, 0.01])
def test_another_adjustment_basis_is_refused(desk, step):
    desk.deliver(bars(WALK.round(2)))
    before = desk.everything()
    with pytest.raises(InputError, match=r"another adjustment basis.*--replace"):
        desk.deliver(bars((WALK * (1 - step) ** (np.arange(300)[::-1] // 63)).round(2)))
    assert desk.everything() == before


def test_a_single_step_early_in_the_overlap_is_another_basis_too(desk):
    desk.deliver(bars(WALK))
    with pytest.raises(InputError, match="another adjustment basis"):
        desk.deliver(bars(WALK * np.where(np.arange(300) < 10, 0.99, 1)))


@pytest.mark.parametrize("row", [1, 2, 4])
@pytest.mark.parametrize("factor", [1.003, 0.1])
def test_a_correction_changes_that_bar_alone(desk, row, factor):
    right = np.array([100, 102, 101, 103, 104.0])
    wrong = right / np.where(np.arange(5) == row, factor, 1)
    desk.deliver(bars(wrong, adj_close=wrong * 0.9))
    desk.deliver(bars(right[1:], 1, adj_close=right[1:] * 0.9))
    assert desk.column() == approx(right)
    assert desk.column("adj_close") == approx(right * 0.9)
    assert desk.column(table="price_revisions") == [wrong[row]]
    assert desk.issues() == [("correction", "repaired")]


@pytest.mark.parametrize("later", [[104.3], [104.3, 105], [52]])
def test_one_shared_day_is_a_correction(desk, later):
    desk.deliver(bars([100, 102, 104]), bars(later, 2))
    assert desk.column() == [100, 102, *later]


def test_a_file_of_scattered_corrections_leaves_the_bars_between(desk):
    desk.deliver(bars([100, 1020, 101, 103, 1040, 105]))
    desk.deliver(pl.concat([bars([102], 1), bars([104], 4)]))
    assert desk.column() == [100, 102, 101, 103, 104, 105]


def test_two_days_that_agree_by_chance_are_no_restatement(desk):
    desk.deliver(bars([3.0, 3.05, 3.1, 3.02]))
    with pytest.raises(InputError, match="another instrument"):
        desk.deliver(bars([4.18, 4.25, 4.29, 4.3], 1))


def test_another_exchanges_closes_are_corrections(desk):
    other = WALK * np.exp(np.random.default_rng(0).normal(0, 0.0005, 300))
    desk.deliver(bars(WALK), bars(other[100:], 100))
    assert desk.column() == approx([*WALK[:100], *other[100:]])


@pytest.mark.parametrize("shared", [3, 8, 300])
def test_another_instrument_is_refused_until_replaced(desk, shared):
    other = bars(make_prices(shared, seed=2)["close"] * 0.37, 300 - shared)
    desk.deliver(bars(WALK))
    with pytest.raises(InputError, match=r"probably another instrument.*--replace"):
        desk.deliver(other)
    assert desk.column() == approx(WALK)
    desk.deliver(other, replace=True)
    assert desk.column() == other["close"].to_list()
    assert desk.column(table="price_revisions") == approx(WALK)


@pytest.mark.parametrize("first", [1, 2, 3])
def test_a_vendor_that_adjusts_for_a_split_late_is_followed(desk, first):
    desk.deliver(bars([96, 98, 100, 102, 52, 53]))
    desk.deliver(bars([48, 49, 50, 51, 52, 53, 54][first:], first))
    assert desk.column() == [48, 49, 50, 51, 52, 53, 54]


def test_quoted_closes_without_their_split_do_not_replace_adjusted_ones(desk):
    desk.deliver(bars(WALK))
    with pytest.raises(InputError, match="another adjustment basis"):
        desk.deliver(bars(WALK * np.where(np.arange(300) < 100, 2, 1)))


@pytest.mark.parametrize(
    "evidence", [{"split_factor": [None, None, 2]}, {"adj_close": [50, 51, 52]}]
)
def test_a_split_outlives_the_bars_that_told_of_it(desk, evidence):
    desk.deliver(bars([100, 102, 52], **evidence))
    desk.deliver(bars([102, 52, 53], 1, volume=[1, 2, 2]))
    desk.load("[ticker.X]\ncalendar = 'XNYS'")
    assert desk.column() == [50, 51, 52, 53]


def test_of_two_bars_for_a_date_the_last_with_a_price_is_kept(desk):
    twice = pl.concat([bars([100, 101, 102]), bars([101.5, 0], 1), bars([100])])
    loaded = desk.deliver(twice)
    assert desk.column() == [100, 101.5, 102]
    assert desk.column(table="price_revisions") == [101, 0]
    assert desk.issues() == [("duplicate", "repaired")] * 2
    assert "3 dropped (repeated date: 3)" in loaded.messages[0]


@pytest.mark.parametrize("replace", [False, True])
def test_importing_twice_changes_nothing(desk, replace):
    file = pl.concat([bars([51, 0, 53, 54], 1), bars([53.5], 3)])
    desk.deliver(bars([100, 102]))
    desk.deliver(file, replace=replace)
    before = desk.file()
    loaded = desk.deliver(file, replace=replace)
    assert desk.file() == before
    assert not loaded.changed
    assert "0 new bars, 0 changed" in loaded.messages[0]


def test_a_poorer_delivery_takes_nothing_away(desk):
    desk.deliver(bars([100, 102, 104], volume=[1, 2, 3]), bars([102, 0, 105], 1))
    assert desk.column() == [100, 102, 104, 105]
    assert desk.column("volume") == [1, 2, 3, None]


def test_a_file_goes_in_whole_or_not_at_all(desk):
    def long(**closes):
        return pl.concat(bars(c).with_columns(ticker=pl.lit(t)) for t, c in closes.items())

    desk.deliver(bars(WALK), ticker="B")
    loaded = desk.deliver(long(A=[1, 1.1], B=WALK[::-1] / 7), long(C=[3, 3.1]), ticker=None)
    assert sorted(desk.versions()) == ["B", "C"]
    assert [reason[:8] for reason in loaded.failures.values()] == ["0.csv: B"]


def test_interleaved_tickers_in_any_order_are_told_apart(desk):
    frames = [bars(WALK[:9] * k).with_columns(ticker=pl.lit(t)) for k, t in enumerate("ABC", 1)]
    desk.deliver(pl.concat(frames).sample(fraction=1, shuffle=True, seed=0), ticker=None)
    assert desk.column(ticker="B") == approx(WALK[:9] * 2)


@pytest.mark.parametrize(("source", "window"), [(adjusted, 1), (adjusted, 2), (split_adjusted, 5)])
def test_files_of_one_day_at_a_time_equal_one_final_file(desk, source, window):
    day = pl.int_range(pl.len())
    quoted = make_prices(24).with_columns(
        pl.col("open", "high", "low", "close") / pl.when(day >= 12).then(4).otherwise(1),
        split_factor=pl.when(day == 12).then(4.0),
        dividend=pl.when(day.is_in([7, 12, 18])).then(0.2),
    )
    desk.deliver(source(quoted).drop("shares"), ticker="FINAL")
    desk.deliver(*(source(quoted[:n]).drop("shares").tail(window) for n in range(1, 25)))
    for name in ("open", "close", "adj_close", "volume"):
        assert desk.column(name) == approx(desk.column(name, ticker="FINAL"), rel=1e-9), name


def test_the_version_follows_the_prices_and_nothing_else(desk):
    desk.deliver(bars([100, 102, 104]), ticker="WHOLE")
    desk.deliver(bars([100, 102]))
    short = desk.versions()["X"]
    assert desk.deliver(bars([0], 3)).changed == set()
    assert desk.versions()["X"] == short
    assert desk.deliver(bars([104], 2)).changed == {"X"}
    assert desk.versions()["X"] == desk.versions()["WHOLE"] != short


@pytest.mark.parametrize(
    ("later", "skip"), [([105, 100, 110, 108], 1), ([101, 109, 108], 2), ([100, 102, 30, 77], 0)]
)
def test_a_few_shared_days_are_enough_to_refuse_another_instrument(desk, later, skip):
    desk.deliver(bars([100, 102, 104, 106]))
    with pytest.raises(InputError, match="another instrument"):
        desk.deliver(bars(later, skip))


@pytest.mark.parametrize("later", [[109, 110], [104, 90, 91], [102.1, 103.9, 109, 110]])
def test_a_close_exported_during_its_session_is_corrected(desk, later):
    desk.deliver(bars([100, 102, 104, 106]), bars(later, 5 - len(later)))
    assert desk.column()[-2:] == later[-2:]


def test_one_bar_can_tell_of_a_dividend(desk):
    desk.deliver(bars([100, 102], adj_close=[100, 102]), bars([102], 1, adj_close=[100.98]))
    assert desk.column("adj_close") == approx([99, 100.98])
    assert desk.column() == [100, 102]


@pytest.mark.parametrize("ratio", [7 / 4, 7 / 2, 2 / 15])
def test_an_uneven_split_is_known_from_the_adjusted_close(desk, ratio):
    right = np.array([100, 102, 103]) / ratio
    desk.deliver(bars([100, 102, right[2]], adj_close=right))
    assert desk.column() == approx(right)


def test_a_bad_option_is_reported_once_for_all_files():
    with pytest.raises(InputError) as error:
        refuse_if_none_is_left([read_file(Path(name), ReadOptions(decimal="x")) for name in "ab"])
    assert str(error.value).count("--decimal") == 1
