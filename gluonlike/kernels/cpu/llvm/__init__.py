"""The toolkit that turns Python functions into native code and runs it on a thread pool."""
