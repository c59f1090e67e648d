-- Models that are ranked together were scored on the same days.

select ticker, period, target, horizon, min(n) as fewest_days, max(n) as most_days
from leaderboard
group by all
having count(distinct (test_start, test_end, n)) > 1
