"""The operators of `nd.image` and `mx.image`. Their images are (height, width, channels)."""
