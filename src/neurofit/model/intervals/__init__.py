"""Prediction intervals that follow what the model knows about each row."""
