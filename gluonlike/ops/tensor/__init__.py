"""Operators that make, reshape, index and assign arrays."""
