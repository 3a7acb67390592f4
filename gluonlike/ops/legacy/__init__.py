"""Operators that mostly old symbolic graphs use."""
