"""Work on threads and on parts of a table, here or on a Dask cluster."""
