-- The ledger holds one forecast per ticker, model, target, horizon and origin.
--
-- subject: track_record

select ticker, model, target, horizon, origin_date, count(*) as copies
from issued_forecasts
group by all
having copies > 1
