"""Typed tables: their statistics, splits, checks and encoding."""
