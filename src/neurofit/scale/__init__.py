"""Dask: its frames and arrays as tables in parts, and its workers for the work on them."""
