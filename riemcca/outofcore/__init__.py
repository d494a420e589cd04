"""Views that stay on disk or on a cluster. Dask runs the in-memory code on one chunk at a time."""
