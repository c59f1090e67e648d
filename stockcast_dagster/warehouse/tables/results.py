"""The tables of a study. All of them can be rebuilt from the prices and the settings."""

from stockcast_dagster.warehouse.tables.spec import (
    BAR,
    DATE,
    TICKER,
    Column,
    Table,
    day,
    integer,
    moment,
    number,
    text,
)

PERIOD = text("period", "The market period's name in the settings.")
MODEL = text("model", "The model's name.")
TARGET = text("target", "What is forecast: close, high or low.")
HORIZON = integer("horizon", "Sessions from the origin to the day forecast.")
CELL = (TICKER, PERIOD, MODEL, TARGET, HORIZON)
FORECAST_DATE = day("date", "The day forecast.")
ORIGIN_DATE = day("origin_date", "The last bar that the forecast knew.")
ORIGIN_CLOSE = number("origin_close", "The close on origin_date.")
FINGERPRINT = text("fingerprint", "A hash of the bars, settings and model version behind the fit.")
FORECAST = (
    number("forecast", "The price forecast."),
    number("lower_80", "The lower end of the 80% interval."),
    number("upper_80", "The upper end of the 80% interval."),
    number("lower_95", "The lower end of the 95% interval."),
    number("upper_95", "The upper end of the 95% interval."),
)
RISK_MODEL = text("model", "The volatility model: ewma, garch, har or vol_ensemble.")
RISK = (
    number("variance", "The forecast variance of the day's log return."),
    number("var_99", "99% value at risk: the log return that 1% of days should fall below."),
    number("es_99", "99% expected shortfall: the expected log return on those days."),
)
DAYS = integer("n", "The number of days tested.")
SIGNIFICANCE = (
    number("p_value", "One-sided Diebold-Mariano p-value for beating the baselines."),
    number("p_value_worse", "The same test the other way: for losing to the baseline."),
)
ORDER_SCORES = (
    integer("p", "Autoregressive terms."),
    integer("d", "Differences."),
    integer("q", "Moving-average terms."),
    number("aic", "Akaike's information criterion."),
    number("bic", "The Bayesian information criterion."),
    number("hqic", "The Hannan-Quinn information criterion."),
)
REASON = text("reason", "Why, in words.")

# A partition's rows in these change together, in one transaction.
PARTITION_TABLES = (
    Table(
        "period_prices",
        "One bar per ticker, period and date.",
        (TICKER, PERIOD, DATE, *BAR, text("split", "train or test.")),
    ),
    Table(
        "stationarity",
        "One augmented Dickey-Fuller test per ticker, period and series.",
        (
            TICKER,
            PERIOD,
            text("series", "level for the period's closes, difference for their daily changes."),
            number("statistic", "The test statistic, with a constant and lags chosen by AIC."),
            number("p_value", "Small values reject a unit root."),
        ),
    ),
    Table(
        "models",
        "One stored model per ticker, period, model, target and horizon.",
        (
            *CELL,
            text("spec", "The form that was chosen, such as ARIMA(3,1,5)."),
            Column("params", "JSON", "Its settings, choices and diagnostics."),
            integer("training_rows", "The rows that the stored fit learned from."),
            moment("trained_at", "When it was trained"),
            number("fit_seconds", "The time taken by its choice of form and all of its fits."),
            FINGERPRINT,
            text("path", "Its file, relative to the home."),
        ),
    ),
    Table(
        "arima_search",
        "One ARIMA order tried on the log prices of a partition's first training window. The "
        "leaders' scores are statsmodels' exact ones; the others' are conditional.",
        (
            TICKER,
            PERIOD,
            TARGET,
            *ORDER_SCORES,
            Column("chosen", "BOOLEAN", "Whether this order is the one used."),
            Column("params", "DOUBLE[]", "For the leaders, the parameters in statsmodels' order."),
        ),
    ),
    Table(
        "forecasts",
        "One walk-forward forecast per ticker, period, model, target, horizon and date.",
        (
            *CELL,
            FORECAST_DATE,
            ORIGIN_DATE,
            ORIGIN_CLOSE,
            integer("fold", "The test block, from 1. NULL in an open-ended period's last month."),
            number("actual", "The price that came."),
            *FORECAST,
        ),
    ),
    Table(
        "metrics",
        "The scores of one model per ticker, period, target and horizon.",
        (
            *CELL,
            day("test_start", "The first day tested."),
            day("test_end", "The last day tested."),
            DAYS,
            number("mae", "Mean absolute error, in price units."),
            number("rmse", "Root mean squared error, in price units."),
            number("mape", "Mean absolute percentage error, as a fraction."),
            number("correlation", "Pearson's r of forecast and actual; near 1 for any model."),
            number("r2", "The coefficient of determination; near 1 for any model."),
            number("cv_rmse_mean", "The mean of the test blocks' RMSEs."),
            number("cv_rmse_std", "The deviation of the test blocks' RMSEs (ddof 0)."),
            number("relative_rmse", "RMSE of log errors over the baseline's. Below 1 is better."),
            number("relative_rmse_low", "The lower end of a 95% interval for relative_rmse."),
            number("relative_rmse_high", "The upper end of a 95% interval for relative_rmse."),
            number("hit_rate", "The share of moves from origin_close with the right sign."),
            number("hit_rate_p", "One-sided Pesaran-Timmermann p-value for hit_rate."),
            *SIGNIFICANCE,
            number("coverage_80", "The share of days inside the 80% interval."),
            number("coverage_95", "The share of days inside the 95% interval."),
        ),
    ),
    Table(
        "risk_forecasts",
        "One next-session risk forecast per ticker, period, volatility model and date.",
        (
            TICKER,
            PERIOD,
            RISK_MODEL,
            FORECAST_DATE,
            ORIGIN_DATE,
            number("log_return", "The log return that came."),
            number("realized_variance", "The variance that came, estimated from the day's bar."),
            *RISK,
        ),
    ),
    Table(
        "risk_metrics",
        "The scores of one volatility model per ticker and period.",
        (
            TICKER,
            PERIOD,
            RISK_MODEL,
            DAYS,
            number("qlike", "The QLIKE loss against realized_variance. Lower is better."),
            number("breach_rate", "The share of days below var_99; 0.01 is right."),
            number("kupiec_p", "Kupiec's p-value. Small values reject a 1% breach rate."),
            number("christoffersen_p", "Christoffersen's p-value. Small values: breaches cluster."),
        ),
    ),
    Table(
        "skipped",
        "One row per ticker, period, model and target that the prices do not allow.",
        (TICKER, PERIOD, MODEL, TARGET, REASON),
    ),
    Table(
        "failures",
        "One row per ticker, period, model and target that failed. The next run tries it again.",
        (TICKER, PERIOD, MODEL, TARGET, REASON),
    ),
    Table(
        "internal.partitions",
        "One row per stored partition: what its rows were built from.",
        (
            TICKER,
            PERIOD,
            text("inputs", "A hash of the ticker's prices and the settings, if it is complete."),
            text("state", "A hash of its own bars and its fits, if nothing failed."),
            text("risk_fingerprint", "The fingerprint of its volatility models, if they ran."),
        ),
    ),
    Table(
        "internal.cells",
        "How each cell of a stored partition ended.",
        (*CELL, FINGERPRINT, text("outcome", "done, skipped or failed."), REASON),
    ),
    Table(
        "internal.latest_forecasts",
        "Each open-ended partition's forecasts from its last bar.",
        (*CELL, ORIGIN_DATE, ORIGIN_CLOSE, *FORECAST),
    ),
    Table(
        "internal.latest_risk",
        "Each open-ended partition's risk forecasts from its last bar.",
        (TICKER, PERIOD, RISK_MODEL, ORIGIN_DATE, *RISK),
    ),
)

TABLES = (
    *PARTITION_TABLES,
    Table(
        "pooled_tests",
        "One test per period, model, target and horizon, on each date's mean loss difference "
        "across tickers.",
        (PERIOD, MODEL, TARGET, HORIZON, DAYS, *SIGNIFICANCE),
    ),
    Table(
        "internal.pooled",
        "One row: what pooled_tests was built from.",
        (text("scores", "A hash of the rows of metrics."),),
    ),
    Table(
        "run_settings",
        "One row: the settings that the results were published with.",
        (
            number("cost_bps", "The cost per unit traded, in basis points."),
            text("live_period", "The longest open-ended period, which makes the live forecasts."),
        ),
    ),
)
