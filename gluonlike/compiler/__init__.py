"""Turning graphs into plans: specialization, differentiation, passes and lowering."""

from gluonlike.compiler.pipeline import PASS_NAMES, without_passes

__all__ = ["PASS_NAMES", "without_passes"]
