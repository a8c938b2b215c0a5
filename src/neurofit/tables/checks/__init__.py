"""Checks for what in a table would mislead a model or its score."""
