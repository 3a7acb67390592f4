"""Word vectors, which MXNet has as `contrib.text.embedding`."""
