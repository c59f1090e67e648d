"""The tables of `stockcast reproduce`. Nothing else holds a published protocol's results."""

from stockcast_dagster.warehouse.tables.results import FORECAST_DATE, ORDER_SCORES
from stockcast_dagster.warehouse.tables.spec import Column, Table, day, integer, number, text

STUDY = text("study", "The published study: google or kse100.")
PROTOCOL = text("protocol", "published for the study's own method, walk_forward for Stockcast's.")
PERIOD = text("period", "The study's period.")
MODEL = text("model", "The chosen or only variant's name, or one variant such as ar_rf(2).")

TABLES = (
    Table(
        "reproductions",
        "One figure per study, protocol, period, model and measure, beside the published one.",
        (
            STUDY,
            PROTOCOL,
            PERIOD,
            MODEL,
            text("measure", "The name of a column of metrics."),
            number("published", "The study's figure, under both protocols. NULL if it gives none."),
            number("reproduced", "Our figure. For a network, the median over five seeds."),
            number("reproduced_low", "For a network, the lowest figure over the seeds."),
            number("reproduced_high", "For a network, the highest figure over the seeds."),
            text("spec", "The model's form, such as ARIMA(3,1,5)."),
        ),
    ),
    Table(
        "reproduction_claims",
        "One row per study, claim and protocol: whether the claim holds in our results.",
        (
            STUDY,
            text("claim", "What the study says."),
            PROTOCOL,
            Column("holds", "BOOLEAN", "Whether it holds. NULL if the prices cannot test it."),
            text("evidence", "The figures that decide it, in words."),
        ),
    ),
    Table(
        "reproduction_periods",
        "One row per study and period: the bars behind a reproduction, and their unit root tests.",
        (
            STUDY,
            PERIOD,
            day("first_date", "The first bar."),
            day("last_date", "The last bar."),
            integer("bars", "The bars that the prices have in the period."),
            integer("published_bars", "The bars that the study had."),
            integer("test_bars", "The last bars, which the walk forward tests."),
            number("level_statistic", "The augmented Dickey-Fuller statistic of the prices."),
            number("level_p_value", "Its p-value. Small values reject a unit root."),
            number("difference_statistic", "The same statistic of the prices' daily changes."),
            number("difference_p_value", "Its p-value."),
            text("note", "Where the prices cover less than the study did, or why it was skipped."),
        ),
    ),
    Table(
        "reproduction_arima",
        "One ARIMA order tried per study, protocol and period, on the training bars: their levels "
        "under the published protocol, and their logs under walk_forward.",
        (
            STUDY,
            PROTOCOL,
            PERIOD,
            *ORDER_SCORES,
            Column("chosen", "BOOLEAN", "Whether AIC picks this order."),
            Column("published", "BOOLEAN", "Whether this is the study's order."),
            number("ljung_box_p", "For an order that forecasts. Small: residuals are correlated."),
            number("jarque_bera_p", "For an order that forecasts. Small: they are not normal."),
        ),
    ),
    Table(
        "reproduction_forecasts",
        "One test forecast per study, protocol, period, model and date. A network's are those of "
        "the seed with the median RMSE.",
        (
            STUDY,
            PROTOCOL,
            PERIOD,
            MODEL,
            FORECAST_DATE,
            number("actual", "The price that came."),
            number("forecast", "The price forecast."),
        ),
    ),
)
