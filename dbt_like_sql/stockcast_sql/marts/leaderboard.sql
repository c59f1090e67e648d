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
-- are set apart, so that they do not count toward that size.
with scaled as (
    select
        *,
        p_value / cume_dist() over (
            partition by period, target, horizon, p_value is null order by p_value
        ) as scaled_better,
        p_value_worse / cume_dist() over (
            partition by period, target, horizon, p_value_worse is null order by p_value_worse
        ) as scaled_worse
    from metrics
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
    ticker,
    period,
    model,
    target,
    horizon,
    relative_rmse,
    case when relative_rmse is not null then rank() over (
        partition by ticker, period, target, horizon order by relative_rmse nulls last
    ) end as rank,
    case
        when model in ('naive', 'drift', 'close_anchored') then 'baseline'
        when n < 60 * horizon then 'too_few'
        when q_value <= 0.05 then 'beats_baseline'
        when q_value_worse <= 0.05 then 'worse'
        else 'no_evidence'
    end as verdict,
    corrected.* exclude (ticker, period, model, target, horizon, relative_rmse),
    coalesce(flagged_bars, 0) as flagged_bars
from corrected
left join stg_flagged_bars using (ticker, period)
