"""Choosing a model, and measuring it on rows that it never saw."""
