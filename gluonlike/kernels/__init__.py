"""Fast implementations of operators."""
