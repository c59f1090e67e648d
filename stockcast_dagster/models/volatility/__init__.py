"""Models of the next session's variance. Row t of a forecast is made at t's close, for t + 1."""
