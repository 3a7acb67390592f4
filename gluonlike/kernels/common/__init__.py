"""Kernels that are written against `Backend`, and so serve every device."""
