"""What `hybridize` and `export` do: tracing a block, and caching the graphs."""
