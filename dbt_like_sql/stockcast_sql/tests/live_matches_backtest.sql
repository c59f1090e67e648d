-- Scored live forecasts are as accurate, and as often inside their intervals, as the backtest's.
--
-- severity: warn

select
    ticker,
    model,
    target,
    horizon,
    scored,
    round(live_relative_rmse, 3) as live_relative_rmse,
    round(backtest_relative_rmse, 3) as backtest_relative_rmse,
    round(live_coverage_95, 3) as live_coverage_95,
    round(backtest_coverage_95, 3) as backtest_coverage_95
from live_accuracy
where accuracy_parts or coverage_parts
