"""CUDA kernels for float32, float16 and int8 values."""
