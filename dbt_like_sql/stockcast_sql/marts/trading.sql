-- One row per ticker, period and model: what being long or flat on its next-close forecast would
-- have earned after cost_bps, beside buy and hold. Test windows with a close at or below zero are
-- left out.
--
-- annual_return: The compound return per calendar year, after costs. Cash earns nothing.
-- sharpe: The annualised Sharpe ratio of the daily returns, at a risk-free rate of zero.
-- max_drawdown: The deepest fall from a peak, as a fraction: -0.2 is a fall of 20%.
-- turnover: Units traded per year. A purchase and its sale are two.
-- exposure: The share of days that ended long.
-- break_even_bps: The cost at which annual_return is zero. Negative if it loses at no cost.
-- match_buy_hold_bps: The cost at which it earns what buy and hold does at cost_bps. Negative if
--   it trails at no cost.
-- buy_hold_annual_return: annual_return for buy and hold.
-- buy_hold_sharpe: sharpe for buy and hold.
-- buy_hold_max_drawdown: max_drawdown for buy and hold.
-- n: The number of days tested.

with wealth as (
    select
        *,
        sum(ln(1 + net_return)) over so_far as log_wealth,
        sum(ln(1 + buy_hold_return)) over so_far as buy_hold_log_wealth
    from trading_days
    window so_far as (partition by ticker, period, model order by date rows unbounded preceding)
),

drawdowns as (
    select
        *,
        log_wealth - greatest(max(log_wealth) over so_far, 0) as drawdown,
        buy_hold_log_wealth - greatest(max(buy_hold_log_wealth) over so_far, 0) as buy_hold_drawdown
    from wealth
    window so_far as (partition by ticker, period, model order by date rows unbounded preceding)
),

totals as (
    select
        ticker,
        period,
        model,
        count(*) as n,
        (max(date) - min(origin_date)) / 365.25 as years,
        sum(traded) as trades,
        avg(position) as exposure,
        sum(ln(1 + gross_return)) as gross_growth,
        arg_max(log_wealth, date) as growth,
        arg_max(buy_hold_log_wealth, date) as buy_hold_growth,
        avg(net_return) / nullif(stddev_samp(net_return), 0) as daily_sharpe,
        avg(buy_hold_return) / nullif(stddev_samp(buy_hold_return), 0) as buy_hold_daily_sharpe,
        min(drawdown) as drawdown,
        min(buy_hold_drawdown) as buy_hold_drawdown
    from drawdowns
    group by ticker, period, model
    having count(gross_return) = count(*)
)

-- A vast gain in a test of a few days has no annual rate that a DOUBLE can hold.
select
    ticker,
    period,
    model,
    case when growth / years < 700 then exp(growth / years) - 1 end as annual_return,
    daily_sharpe * sqrt(n / years) as sharpe,
    exp(drawdown) - 1 as max_drawdown,
    trades / years as turnover,
    exposure,
    1e4 * (1 - exp(-gross_growth / nullif(trades, 0))) as break_even_bps,
    1e4 * (1 - exp((buy_hold_growth - gross_growth) / nullif(trades, 0))) as match_buy_hold_bps,
    case
        when buy_hold_growth / years < 700 then exp(buy_hold_growth / years) - 1
    end as buy_hold_annual_return,
    buy_hold_daily_sharpe * sqrt(n / years) as buy_hold_sharpe,
    exp(buy_hold_drawdown) - 1 as buy_hold_max_drawdown,
    n
from totals
