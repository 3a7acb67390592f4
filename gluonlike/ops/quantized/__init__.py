"""Operators on int8 and uint8 values."""
