-- One row per ticker, period, model, target and horizon: its scores, its rank, and whether its
-- edge over the baseline is real.
--
-- rank: Its place by relative_rmse among the models of its ticker, period, target and horizon.
-- verdict: baseline, beats_baseline, no_evidence, worse, or too_few: under 60 days per session
--   of horizon.
-- q_value: p_value under Benjamini-Hochberg over all tickers and models of its period, target
--   and horizon. At most 0.05 is beats_baseline.
-- q_value_worse: p_value_worse, corrected likewise. At most 0.05 is worse.

-- cume_dist() is a p-value's place in its family over the family's size. Rows with no p-value
-- are set apart, so that they do not count toward that size. Each window sorts its rows, so these
-- steps carry few columns and join the rest back by rowid.
with scaled as (
    select
        rowid as cell,
        period,
        target,
        horizon,
        p_value,
        p_value_worse,
        p_value / cume_dist() over (
            partition by period, target, horizon, p_value is null order by p_value
        ) as scaled_better,
        p_value_worse / cume_dist() over (
            partition by period, target, horizon, p_value_worse is null order by p_value_worse
        ) as scaled_worse
    from metrics
    where coalesce(p_value, p_value_worse) is not null
),

corrected as (
    select
        cell,
        min(scaled_better) over (
            partition by period, target, horizon order by p_value desc nulls first
        ) as q_value,
        min(scaled_worse) over (
            partition by period, target, horizon order by p_value_worse desc nulls first
        ) as q_value_worse
    from scaled
),

ranks as (
    select
        rowid as cell,
        rank() over (partition by ticker, period, target, horizon order by relative_rmse) as rank
    from metrics
    where relative_rmse is not null
)

select
    ticker,
    period,
    model,
    target,
    horizon,
    relative_rmse,
    rank,
    case
        when model in ('naive', 'drift', 'close_anchored') then 'baseline'
        when n < 60 * horizon then 'too_few'
        when q_value <= 0.05 then 'beats_baseline'
        when q_value_worse <= 0.05 then 'worse'
        else 'no_evidence'
    end as verdict,
    metrics.* exclude (ticker, period, model, target, horizon, relative_rmse),
    q_value,
    q_value_worse,
    coalesce(flagged_bars, 0) as flagged_bars
from metrics
left join ranks on ranks.cell = metrics.rowid
left join corrected on corrected.cell = metrics.rowid
left join stg_flagged_bars using (ticker, period)
