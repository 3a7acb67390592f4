"""Contexts, tensors, operators, graphs and the tape: what every other layer is built from."""
