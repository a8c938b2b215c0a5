"""Fitting a model to a typed table, and everything that a fitted model is and does."""
