"""The history over HTTP: pages, the REST API and metrics."""
