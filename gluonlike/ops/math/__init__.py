"""Arithmetic: elementwise operators, reductions and matrix products."""
