"""Turning graphs into plans: specialization, differentiation, passes and lowering."""
