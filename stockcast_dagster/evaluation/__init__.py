"""Walk-forward forecasts and their scores, as pure functions of bars and settings."""
