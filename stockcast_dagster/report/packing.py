"""Packs a view's HTML and series into text that a page holds inertly until the view is opened.

The text is the base64 of a zlib stream: a 32-bit length, that much JSON, then the tables as 32-bit
floats. Each table is stored as four planes of bytes, since the high bytes of neighbouring prices
repeat and so compress. `static/views.js` reads it.
"""

import json
import zlib
from base64 import b64encode
from collections.abc import Mapping

import numpy as np
import polars as pl
import polars.selectors as cs


def pack(html: str, tables: Mapping[str, pl.DataFrame]) -> str:
    """A table's columns of text name its series. Dates become days since 1970, and NULL is NaN."""
    layouts, planes = {}, []
    for name, table in tables.items():
        keys = table.select(cs.string()).columns
        ordered = table.sort(*keys, "date")
        values = ordered.drop(keys).select(pl.all().to_physical().cast(pl.Float32))
        series = ordered.group_by(keys, maintain_order=True).len().rows() if keys else []
        layouts[name] = {"rows": len(table), "columns": values.columns, "series": series}
        floats = np.ascontiguousarray(values.to_numpy().T, "<f4")
        planes.append(floats.reshape(-1).view(np.uint8).reshape(-1, 4).T.tobytes())
    header = json.dumps({"html": html, "tables": layouts}).encode()
    stream = b"".join([len(header).to_bytes(4, "little"), header, *planes])
    return b64encode(zlib.compress(stream, level=1)).decode()
