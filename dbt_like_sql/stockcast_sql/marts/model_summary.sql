-- One row per period, model, target and horizon: its scores across tickers, and one test of its
-- edge on all of them together.
--
-- median_relative_rmse: The median of the tickers' relative_rmse.
-- mean_relative_rmse: The mean of the tickers' relative_rmse.
-- worst_relative_rmse: The highest of the tickers' relative_rmse.
-- verdict: As on the leaderboard, but from the pooled test on each date's mean loss difference.
-- tickers: The tickers that it was scored on.
-- tickers_beating: Those whose own verdict is beats_baseline.
-- tickers_worse: Those whose own verdict is worse.
-- mean_rank: The mean of its ranks.
-- mean_mape: The mean of the tickers' mape.
-- mean_hit_rate: The mean of the tickers' hit_rate.
-- mean_coverage_95: The mean of the tickers' coverage_95.
-- n: The dates in the pooled test.
-- p_value: The pooled one-sided Diebold-Mariano p-value for beating the baselines.
-- q_value: p_value under Benjamini-Hochberg over the models of its period, target and horizon.
-- q_value_worse: p_value_worse, corrected likewise.

with across_tickers as (
    select
        period,
        model,
        target,
        horizon,
        bool_and(verdict = 'baseline') as is_baseline,
        median(relative_rmse) as median_relative_rmse,
        avg(relative_rmse) as mean_relative_rmse,
        max(relative_rmse) as worst_relative_rmse,
        count(*) as tickers,
        count(*) filter (verdict = 'beats_baseline') as tickers_beating,
        count(*) filter (verdict = 'worse') as tickers_worse,
        avg(rank) as mean_rank,
        avg(mape) as mean_mape,
        avg(hit_rate) as mean_hit_rate,
        avg(coverage_95) as mean_coverage_95
    from leaderboard
    group by period, model, target, horizon
),

scaled as (
    select
        *,
        p_value / cume_dist() over (
            partition by period, target, horizon, p_value is null order by p_value
        ) as scaled_better,
        p_value_worse / cume_dist() over (
            partition by period, target, horizon, p_value_worse is null order by p_value_worse
        ) as scaled_worse
    from across_tickers
    left join pooled_tests using (period, model, target, horizon)
),

corrected as (
    select
        * exclude (scaled_better, scaled_worse),
        min(scaled_better) over (
            partition by period, target, horizon order by p_value desc nulls first
        ) as q_value,
        min(scaled_worse) over (
            partition by period, target, horizon order by p_value_worse desc nulls first
        ) as q_value_worse
    from scaled
)

select
    period,
    model,
    target,
    horizon,
    median_relative_rmse,
    case
        when is_baseline then 'baseline'
        when coalesce(n, 0) < 60 * horizon then 'too_few'
        when q_value <= 0.05 then 'beats_baseline'
        when q_value_worse <= 0.05 then 'worse'
        else 'no_evidence'
    end as verdict,
    * exclude (period, model, target, horizon, median_relative_rmse, is_baseline)
from corrected
