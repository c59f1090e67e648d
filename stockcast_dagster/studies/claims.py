"""The tests that decide a study's claims. They compare RMSEs, as the studies do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stockcast_dagster.studies.protocol import Claim, Finding, Trial

SIGNIFICANCE = 0.05


def judge(claim: Claim, trials: Mapping[str, Trial]) -> Finding:
    """One period can refute a claim, but it takes all of its periods to confirm it."""
    found = {
        period: claim.test(trials[period]) if period in trials else Finding(None, "not tested")
        for period in claim.periods
    }
    verdicts = {finding.holds for finding in found.values()}
    holds = False if False in verdicts else None if None in verdicts else True
    if len(found) == 1:
        evidence = found[claim.periods[0]].evidence
        return Finding(holds, f"{evidence[0].upper()}{evidence[1:]}.")
    return Finding(holds, " ".join(f"In {name}, {each.evidence}." for name, each in found.items()))


@dataclass(frozen=True)
class Lowest:
    """One of `claimed` has a lower RMSE than every other model `among` these. A tie is no win."""

    claimed: Sequence[str]
    among: Sequence[str]

    def __call__(self, trial: Trial) -> Finding:
        rmse = {model: result.rmse for model, result in trial.results.items()}
        ours = min(self.claimed, key=rmse.__getitem__)
        rival = min((m for m in self.among if m not in self.claimed), key=rmse.__getitem__)
        gap = rmse[ours] / rmse[rival] - 1 if rmse[rival] else 0.0
        size = f"{abs(gap):.{0 if abs(gap) >= 0.1 else 2}%}" if abs(gap) >= 5e-5 else "under 0.01%"
        relation = f"{size} {'above' if gap > 0 else 'below'}" if gap else "equal to"
        spreads = [
            [run.measures["rmse"] or 0.0 for run in trial.results[model].runs]
            for model in (ours, rival)
        ]
        overlap = gap and max(map(min, spreads)) <= min(map(max, spreads))
        return Finding(
            rmse[ours] < rmse[rival],
            f"the RMSE of {ours}, {rmse[ours]:,.5g}, is {relation} that of {rival}"
            + (", which is within the spread over seeds" if overlap else ""),
        )


def needs_one_difference(trial: Trial) -> Finding:
    level, difference = (trial.unit_roots[name]["p_value"] for name in ("level", "difference"))
    if level is None or difference is None:
        return Finding(None, "the test has no answer")
    return Finding(
        difference < SIGNIFICANCE <= level,
        f"ADF's p is {level:.2f} for levels and {difference:.1g} for differences",
    )
