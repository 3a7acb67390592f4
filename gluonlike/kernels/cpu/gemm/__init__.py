"""GEMM (general matrix multiplication) on the CPU."""
