"""Tiled attention on the GEMM micro-kernel, forward and backward.

A block of queries fills the lanes of one panel, and scores are held transposed, with a row for each key. The
softmax then never combines lanes, and the weights are already a packed panel for the next product.
"""
