"""Kernels for float32 and int8 values on the CPU."""
