"""Kernels for images: resampling, flipping and changes of colour."""
