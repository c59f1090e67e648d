-- One row per ticker and session: where an order placed after the last close fills, and the
-- returns on either side of that fill.
--
-- at_open: Whether it fills at the open. If that is missing or repeats the last close, it fills
--   at the close.
-- before_fill: The return from the last close to the fill, with any dividend. NULL unless both
--   closes are above zero.
-- after_fill: The return from the fill to the close.

with sessions as (
    select
        ticker,
        date,
        open,
        close,
        lag(close) over days as last_close,
        -- The ratio of adj_close to close steps up on an ex-dividend day.
        case when adj_close > 0 and close > 0 then adj_close / close end as adjustment,
        coalesce(adjustment / lag(adjustment) over days, 1) as dividend_growth
    from prices
    window days as (partition by ticker order by date)
),

fills as (
    select
        *,
        coalesce(open > 0 and abs(open - last_close) > 1e-6 * last_close, false) as at_open,
        case
            when close <= 0 or last_close <= 0 or last_close is null then null
            when at_open then open
            else close
        end as fill
    from sessions
)

select
    ticker,
    date,
    at_open,
    fill / last_close * dividend_growth - 1 as before_fill,
    close / fill - 1 as after_fill
from fills
