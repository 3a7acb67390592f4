"""Recurrent operators: a cell's step, one layer over a sequence, and a stack of layers."""
