-- Every ranked forecast comes from before its day, and its 80% interval lies inside its 95% one.
--
-- subject: leaderboard

select ticker, period, model, target, horizon, date, origin_date
from forecasts
where origin_date >= date
    or forecast is null
    or not (lower_95 <= lower_80 and lower_80 <= upper_80 and upper_80 <= upper_95)
