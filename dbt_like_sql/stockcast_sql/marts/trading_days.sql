-- One row per ticker, period, model and test day: the result of being long after a next-close
-- forecast above the last close, and flat after any other.
--
-- position: 1 if long after the day's fill, else 0.
-- traded: 1 if the day's fill changed the position, else 0.
-- gross_return: The return from the last close to this one, before costs.
-- net_return: The same after cost_bps on what was traded.
-- buy_hold_return: The return of buying at the first fill, at the same cost, and holding.
-- first_day: Whether it is the first day tested.

with positions as (
    select
        ticker,
        period,
        model,
        date,
        origin_date,
        (forecast > origin_close)::integer as position,
        lag(position) over (partition by ticker, period, model order by date) as last_position
    from forecasts
    where target = 'close' and horizon = 1
),

days as (
    select
        *,
        last_position is null as first_day,
        coalesce(last_position, 0) as held,
        abs(position - held) as traded,
        -- What was held earns the move up to the fill. The new forecast earns only what follows.
        (1 + held * before_fill) * (1 + position * after_fill) as growth,
        (select cost_bps / 1e4 from run_settings limit 1) as cost
    from positions
    inner join stg_fills using (ticker, date)
)

select
    ticker,
    period,
    model,
    date,
    origin_date,
    first_day,
    at_open,
    position,
    traded,
    growth - 1 as gross_return,
    growth * (1 - cost * traded) - 1 as net_return,
    case when first_day then 1 - cost else 1 + before_fill end
        * (1 + after_fill) - 1 as buy_hold_return
from days
