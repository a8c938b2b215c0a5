"""Testing forecasts of series, and choosing how they are made."""
