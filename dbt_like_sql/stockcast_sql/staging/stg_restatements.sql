-- One row per ticker, origin and moment of issue: how far splits have rescaled its prices since.
--
-- price_factor: Today's prices over those at issue: 0.5 after a 2:1 split. It is the median over
--   the last closes known then, so one corrected bar does not move it.

with issues as (
    select ticker, origin_date, issued_at, any_value(basis) as basis
    from issued_forecasts
    group by ticker, origin_date, issued_at
),

closes_at_issue as (
    select ticker, origin_date, issued_at, unnest(basis, recursive := true)
    from issues
)

select
    ticker,
    origin_date,
    issued_at,
    median(prices.close / nullif(closes_at_issue.close, 0)) as price_factor
from closes_at_issue
inner join prices using (ticker, date)
group by ticker, origin_date, issued_at
