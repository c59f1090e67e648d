"""A whole study from a cold home, against the same study as a plain script."""

import polars as pl

from benchmarks.common import table
from benchmarks.processes import Failed, run
from benchmarks.targets.homes import COLD, Bench
from benchmarks.targets.rows import Findings, Target, compare

SHARES = 12
# "To order 5" has two readings, and both are timed.
PEER_GRIDS = {5: "p + q to 5", 10: "p and q to 5"}
CELL = ["ticker", "period", "model"]
SCORES = """
    SELECT ticker, period, model, relative_rmse, fit_seconds AS seconds
    FROM metrics JOIN models USING (ticker, period, model, target, horizon)
"""


def study(bench: Bench) -> Findings:
    files = bench.spread(SHARES)
    work = f"`stockcast run` on {len(files)} shares in the inbox of a cold home"
    for terms, grid in PEER_GRIDS.items():
        ours, in_two = [], []
        for _ in range(bench.repeats):
            in_two.append(bench.new_site("study").build(files))
            site = bench.new_site("study")
            ours.append(site.build_from_inbox(files))
        mine = site.frame(SCORES)
        scores, against = site.folder / "peer.csv", f"the peer study, ARIMA with {grid}"
        script = "benchmarks.peer_study", site.home.root, scores, str(terms)
        peer = [run(bench.peers, "-m", *script, *files)]
        theirs = pl.read_csv(scores, schema_overrides={"ticker": pl.String})
        both = mine.join(theirs, CELL, suffix="_peer")
        if not len(mine) == len(theirs) == len(both):
            raise Failed(f"Stockcast scored {len(mine)} cells and the peer {len(theirs)}.")
        yield compare(work, against, Target(10, faster=True), ours, peer, COLD)
        yield compare(
            "the same, in CPU time", against, Target(faster=True), ours, peer, COLD, "cpu"
        )
        separately = "the same, as `stockcast import` and then `stockcast run`"
        yield compare(separately, against, Target(10, faster=True), in_two, peer, COLD)
        summary = both.group_by("model").agg(
            pl.col("relative_rmse", "relative_rmse_peer").median().round(4),
            pl.col("seconds", "seconds_peer").sum().round(1),
        )
        header = ["model", "median `relative_rmse`", "the peer's", "fitting, s", "the peer's"]
        yield f"On {', '.join(file.stem for file in files)}, against {against}, which ran once."
        yield peer[0].output
        yield table(header, summary.sort("model").rows())
