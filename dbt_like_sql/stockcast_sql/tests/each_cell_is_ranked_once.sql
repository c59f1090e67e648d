-- No ticker, period, model, target and horizon is on the leaderboard twice.

select ticker, period, model, target, horizon, count(*) as copies
from leaderboard
group by all
having copies > 1
