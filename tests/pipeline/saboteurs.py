"""Regressors that go wrong on request, named in a home's settings like any user's model."""

import os
import time
from pathlib import Path

from sklearn.linear_model import Ridge

# The look-ahead check trains on fewer rows than this, and the tests' long ticker on more.
LONG = 500


class Saboteur(Ridge):
    """While the file that $SABOTAGE names exists, it does what that says to long tickers."""

    def fit(self, X, y):
        order = Path(os.environ["SABOTAGE"])
        if order.exists() and len(y) > LONG:
            action = order.read_text()
            order.with_suffix(".pid").write_text(str(os.getpid()))
            if action == "die once":
                order.unlink()
            if action.startswith("die"):
                os._exit(9)
            if action == "hang":
                time.sleep(600)
            raise ArithmeticError("out of luck")
        return super().fit(X, y)
