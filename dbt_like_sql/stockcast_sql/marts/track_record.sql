-- One row per issued forecast, with the price that came. Its prices are rescaled for splits since
-- it was issued; issued_forecasts keeps them as they were.
--
-- status: scored; pending; late if it was issued after its day's open; unresolved if no actual
--   can come.
-- actual: The price that came.
-- error: actual less forecast.
-- issued_forecast: The forecast as it was issued, before price_factor.

with last_bars as (
    select ticker, max(date) as last_date
    from prices
    anti join (select ticker from ticker_status where state = 'inactive') using (ticker)
    group by ticker
),

outcomes as (
    select
        issued_forecasts.*,
        price_factor,
        coalesce(price_factor, 1) as factor,
        -- Without a bar in common, today's prices may be on any basis.
        case when price_factor is not null then
            case target when 'close' then close when 'high' then high when 'low' then low end
        end as actual,
        coalesce(last_date < date, false) as awaited
    from issued_forecasts
    left join stg_restatements using (ticker, origin_date, issued_at)
    left join prices using (ticker, date)
    left join last_bars using (ticker)
)

select
    ticker,
    model,
    target,
    horizon,
    origin_date,
    date,
    case
        when actual is null and not awaited then 'unresolved'
        when issued_at > opens_at then 'late'
        when actual is null then 'pending'
        else 'scored'
    end as status,
    outcomes.forecast * factor as forecast,
    actual,
    actual - outcomes.forecast * factor as error,
    lower_80 * factor as lower_80,
    upper_80 * factor as upper_80,
    lower_95 * factor as lower_95,
    upper_95 * factor as upper_95,
    origin_close * factor as origin_close,
    outcomes.forecast as issued_forecast,
    price_factor,
    period,
    fingerprint,
    issued_at,
    opens_at
from outcomes
