-- A model that beats the baseline has the smaller error, and a worse one the larger.

select ticker, period, model, target, horizon, verdict, relative_rmse
from leaderboard
where (verdict = 'beats_baseline' and relative_rmse >= 1)
    or (verdict = 'worse' and relative_rmse <= 1)
