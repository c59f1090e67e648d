"""A local HTTP server that answers as Tiingo's end-of-day API and Yahoo's chart API do.

    with FakeVendors() as vendors:
        vendors.bars["MSFT"] = make_prices()    # as quoted; split_factor and dividend are optional
        os.environ.update(vendors.environment)  # Tiingo, in this and in child processes

yfinance has its hosts built in, so Yahoo is faked only in this process, by `vendors.patch_yahoo`.
"""

import datetime as dt
import functools
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import requests

TOKEN = "fake-token-5f1c9e"
PRICES = ("open", "high", "low", "close")


def adjusted(bars):
    """Quoted bars with `shares`, today's shares per share then, and the CRSP `adj_close`."""
    for name, nothing in (("split_factor", 1.0), ("dividend", 0.0)):
        values = pl.col(name).fill_null(nothing) if name in bars else pl.lit(nothing)
        bars = bars.with_columns(values.alias(name))

    def later(factor):
        return factor.fill_null(1).cum_prod(reverse=True).shift(-1, fill_value=1)

    previous = pl.col("close").shift() / pl.col("split_factor")
    return bars.with_columns(shares=later(pl.col("split_factor"))).with_columns(
        adj_close=pl.col("close") / pl.col("shares") * later(1 - pl.col("dividend") / previous)
    )


def split_adjusted(bars):
    """Quoted bars as Yahoo gives them."""
    return adjusted(bars).with_columns(
        pl.col(*PRICES, "dividend") / pl.col("shares"), pl.col("volume") * pl.col("shares")
    )


class FakeVendors:
    """`faults[symbol]` is a list of faults to serve in turn, or one to serve from now on.

    A fault is an HTTP status, "html", "blank", "no bars", "null bars", "hang up" or "stall".
    """

    def __init__(self):
        self.bars, self.faults, self.zones, self.requests = {}, {}, {}, []
        self.delay = self.busy = self.most_busy = 0
        self.lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.vendors = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {"STOCKCAST_TIINGO_URL": self.url, "TIINGO_API_KEY": TOKEN}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def patch_yahoo(self, monkeypatch):
        """Send every request that yfinance makes here."""
        import yfinance

        base = self.url

        class Session(requests.Session):
            def request(self, method, url, **options):
                return super().request(method, base + urlsplit(url).path, **options)

        monkeypatch.setattr(
            yfinance, "Ticker", functools.partial(yfinance.Ticker, session=Session())
        )
        yfinance.data.YfData.cache_get.cache_clear()

    def answer(self, path, query, headers):
        """A status and a body, or None to hang up."""
        tiingo = path.startswith("/tiingo/daily/")
        if not tiingo and not path.startswith("/v8/finance/chart/"):
            pages = {
                "/v1/test/getcrumb": "crumb",
                "/v7/finance/quote": {"quoteResponse": {"result": []}},
            }
            return 200, pages.get(path, "")
        symbol = unquote(path.split("/")[3 if tiingo else 4])
        with self.lock:
            self.requests.append((symbol, query))
            fault = self.faults.get(symbol)
            if isinstance(fault, list):
                fault = fault.pop(0) if fault else None
        if tiingo and headers.get("Authorization") != f"Token {TOKEN}":
            return 403, {"detail": f"Invalid token: {headers.get('Authorization')}"}
        if isinstance(fault, int):
            error = {"code": "Internal Server Error", "description": f"Status {fault}"}
            return fault, {"chart": {"result": None, "error": error}, "echo": dict(headers)}
        if fault in ("html", "blank"):
            return 200, f"<html><body>Sorry. {headers}</body></html>" if fault == "html" else ""
        if fault in ("hang up", "stall"):
            return time.sleep(0.5 if fault == "stall" else 0)
        bars = self.bars.get(symbol)
        if bars is not None and fault == "no bars":
            bars = bars.clear()
        if bars is not None and fault == "null bars":
            bars = bars.with_columns(pl.lit(None, float).alias(name) for name in PRICES)
        if tiingo:
            return _tiingo(symbol, bars, query)
        return _yahoo(symbol, bars, query, self.zones.get(symbol, "America/New_York"))


def _tiingo(symbol, bars, query):
    if bars is None:
        return 404, {"detail": f"Error: Ticker '{symbol}' not found"}
    bars = adjusted(bars).filter(pl.col("date") >= dt.date.fromisoformat(query["startDate"]))
    return 200, bars.select(
        pl.col("date").dt.to_string("%Y-%m-%dT00:00:00.000Z"),
        *PRICES,
        pl.col("volume").cast(int),
        adjClose="adj_close",
        adjVolume=(pl.col("volume") * pl.col("shares")).cast(int),
        divCash="dividend",
        splitFactor="split_factor",
    ).to_dicts()


def _yahoo(symbol, bars, query, zone):
    if bars is None:
        error = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
        return 404, {"chart": {"result": None, "error": error}}
    opens = [dt.datetime.combine(day, dt.time(9, 30), ZoneInfo(zone)) for day in bars["date"]]
    bars = split_adjusted(bars).with_columns(
        pl.Series("time", [int(moment.timestamp()) for moment in opens], pl.Int64),
        pl.col(*PRICES, "adj_close").cast(pl.Float32).cast(float),
    )
    span = float(query.get("period1", -np.inf)), float(query.get("period2", np.inf))
    bars = bars.filter(pl.col("time").is_between(*span, closed="left"))
    rows = bars.to_dicts()
    result = {
        "meta": {
            "symbol": symbol,
            "currency": "USD",
            "instrumentType": "EQUITY",
            "exchangeTimezoneName": zone,
            "priceHint": 2,
            "validRanges": ["1d", "5d", "1mo", "max"],
        },
        "timestamp": bars["time"].to_list(),
        "indicators": {
            "quote": [bars.select(*PRICES, "volume").to_dict(as_series=False) if rows else {}],
            "adjclose": [{"adjclose": bars["adj_close"].to_list()}],
        },
        "events": {
            "dividends": {
                str(row["time"]): {"date": row["time"], "amount": row["dividend"]}
                for row in rows
                if row["dividend"]
            },
            "splits": {
                str(row["time"]): {
                    "date": row["time"],
                    "numerator": row["split_factor"],
                    "denominator": 1,
                    "splitRatio": f"{row['split_factor']:g}:1",
                }
                for row in rows
                if row["split_factor"] != 1
            },
        },
    }
    result["events"] = {kind: events for kind, events in result["events"].items() if events}
    return 200, {"chart": {"result": [result], "error": None}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        vendors, url = self.server.vendors, urlsplit(self.path)
        with vendors.lock:
            vendors.busy += 1
            vendors.most_busy = max(vendors.most_busy, vendors.busy)
        time.sleep(vendors.delay)
        answer = vendors.answer(url.path, dict(parse_qsl(url.query)), self.headers)
        with vendors.lock:
            vendors.busy -= 1
        if answer is None:
            return
        status, body = answer
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header(
            "Content-Type", "text/html" if isinstance(body, str) else "application/json"
        )
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
