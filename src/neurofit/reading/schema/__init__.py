"""Deciding each column's kind, and reading new rows as that kind."""
