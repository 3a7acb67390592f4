"""Samplers and probability densities."""
