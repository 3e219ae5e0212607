"""Executors on the workers of a Dask cluster. Dask brings membership, connections and TLS; the tasks are ours."""
