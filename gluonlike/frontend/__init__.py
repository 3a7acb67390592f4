"""What users call: `nd`, `sym`, `autograd` and `random`."""
