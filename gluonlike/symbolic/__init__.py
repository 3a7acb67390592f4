"""Symbols: composing, inferring and executing graphs, control flow, and custom operators."""
