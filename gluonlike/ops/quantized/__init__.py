"""Operators on 8-bit codes."""
