-- One row per ticker, model, target and horizon with issued forecasts: the accuracy and coverage
-- of the scored ones beside the backtest's, and a count of the rest.
--
-- period: The period whose backtest it is set beside: that of its newest forecast.
-- live_relative_rmse: The scored forecasts' RMSE of log errors over the issued baseline's.
-- backtest_relative_rmse: relative_rmse in the backtest.
-- live_mape: The scored forecasts' mean absolute percentage error, as a fraction.
-- backtest_mape: mape in the backtest.
-- live_coverage_80: The share of scored forecasts inside their 80% interval.
-- backtest_coverage_80: coverage_80 in the backtest.
-- live_coverage_95: The share of scored forecasts inside their 95% interval.
-- backtest_coverage_95: coverage_95 in the backtest.
-- scored: Its forecasts with the status scored.
-- pending: Its forecasts with the status pending.
-- late: Its forecasts with the status late.
-- unresolved: Its forecasts with the status unresolved.
-- accuracy_parts: Whether the two relative_rmse differ by over 5% and by more than chance. NULL
--   under 20 scored forecasts per session of horizon.
-- coverage_parts: Whether the two coverage_95 differ by more than chance. NULL likewise.

with losses as (
    select
        *,
        case when status = 'scored' and actual > 0 and forecast > 0 then
            ln(forecast / actual) ^ 2
        end as any_loss,
        case target when 'close' then 'naive' else 'close_anchored' end as baseline,
        max(case when model = baseline then any_loss end) over (
            partition by ticker, target, horizon, origin_date
        ) as any_baseline_loss,
        case when any_baseline_loss is not null then any_loss end as loss,
        case when any_loss is not null then any_baseline_loss end as baseline_loss
    from track_record
),

live as (
    select
        ticker,
        model,
        target,
        horizon,
        arg_max(period, origin_date) as period,
        count(*) filter (status = 'scored') as scored,
        count(*) filter (status = 'pending') as pending,
        count(*) filter (status = 'late') as late,
        count(*) filter (status = 'unresolved') as unresolved,
        avg(abs(error / actual)) filter (status = 'scored') as live_mape,
        avg((actual between lower_80 and upper_80)::integer)
            filter (status = 'scored') as live_coverage_80,
        avg((actual between lower_95 and upper_95)::integer)
            filter (status = 'scored') as live_coverage_95,
        count(loss) as compared,
        avg(loss) as mean_loss,
        avg(baseline_loss) as mean_baseline_loss,
        var_samp(loss) as loss_variance,
        var_samp(baseline_loss) as baseline_variance,
        covar_samp(loss, baseline_loss) as covariance
    from losses
    group by ticker, model, target, horizon
),

-- Each surprise is minus the log of a bound on the chance of so wide a gap, had nothing changed.
-- Forecasts over several sessions overlap, so `horizon` of them count as one.
surprises as (
    select
        *,
        sqrt(mean_loss / nullif(mean_baseline_loss, 0)) as live_relative_rmse,
        relative_rmse ^ 2 as expected,
        loss_variance - 2 * expected * covariance + expected ^ 2 * baseline_variance as spread,
        compared / horizon * (mean_loss - expected * mean_baseline_loss) ^ 2
            / greatest(2 * spread, 1e-300) as accuracy_surprise,
        least(greatest(coverage_95, 0.01), 0.99) as usual,
        least(greatest(live_coverage_95, 1e-9), 1 - 1e-9) as seen,
        scored / horizon * (
            seen * ln(seen / usual) + (1 - seen) * ln((1 - seen) / (1 - usual))
        ) as coverage_surprise,
        -- A chance of 1%, shared among all rows, so that many tickers raise no more false alarms.
        (
            select ln(greatest(count(*), 1) / 0.01)
            from (select distinct ticker, model, target, horizon from issued_forecasts)
        ) as threshold
    from live
    left join metrics using (ticker, period, model, target, horizon)
)

select
    ticker,
    model,
    target,
    horizon,
    live_relative_rmse,
    relative_rmse as backtest_relative_rmse,
    live_mape,
    mape as backtest_mape,
    live_coverage_80,
    coverage_80 as backtest_coverage_80,
    live_coverage_95,
    coverage_95 as backtest_coverage_95,
    scored,
    pending,
    late,
    unresolved,
    case when compared >= 20 * horizon then
        accuracy_surprise > threshold
        and abs(live_relative_rmse - relative_rmse) > 0.05 * relative_rmse
    end as accuracy_parts,
    case when scored >= 20 * horizon and coverage_95 + live_coverage_95 is not null then
        coverage_surprise > threshold
    end as coverage_parts,
    period
from surprises
