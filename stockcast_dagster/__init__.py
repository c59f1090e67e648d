"""Stockcast: which forecasting model holds up, where, and whether its edge is real."""
