-- One row per ticker and period that holds a flagged bar.
--
-- flagged_bars: The period's bars, training ones included, that are flagged in price_issues.

select ticker, period, count(*) as flagged_bars
from period_prices
semi join (select ticker, date from price_issues where action = 'flagged') using (ticker, date)
group by ticker, period
