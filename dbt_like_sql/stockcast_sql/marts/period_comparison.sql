-- One row per ticker, model, target and horizon: how it fares before COVID, in the crash and
-- during COVID.
--
-- pre_covid: Its relative_rmse in the period pre_covid.
-- covid_crash: Its relative_rmse in the period covid_crash.
-- covid: Its relative_rmse in the period covid.
-- whole: Its relative_rmse in the period whole.
-- crash_error_ratio: Its mape in covid_crash over its mape in pre_covid.
-- crash_coverage_95: Its coverage_95 in covid_crash.
-- best_period: The period with its lowest relative_rmse, your own periods included.
-- worst_period: The period with its highest relative_rmse.
-- worst_relative_rmse: Its relative_rmse in worst_period.

select
    ticker,
    model,
    target,
    horizon,
    max(relative_rmse) filter (period = 'pre_covid') as pre_covid,
    max(relative_rmse) filter (period = 'covid_crash') as covid_crash,
    max(relative_rmse) filter (period = 'covid') as covid,
    max(relative_rmse) filter (period = 'whole') as whole,
    max(mape) filter (period = 'covid_crash')
        / nullif(max(mape) filter (period = 'pre_covid'), 0) as crash_error_ratio,
    max(coverage_95) filter (period = 'covid_crash') as crash_coverage_95,
    arg_min(period, (relative_rmse, period)) filter (relative_rmse is not null) as best_period,
    arg_max(period, (relative_rmse, period)) filter (relative_rmse is not null) as worst_period,
    max(relative_rmse) as worst_relative_rmse
from metrics
group by ticker, model, target, horizon
