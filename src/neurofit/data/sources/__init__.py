"""Where rows come from: arrays, files, frames and Dask collections."""
