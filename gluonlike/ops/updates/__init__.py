"""Optimizer steps, and MXNet's `*_update` operators that are made of them."""

from gluonlike.ops.updates.steps import (
    AdamStep,
    DelayedStep,
    GradientStep,
    MomentumStep,
    MultiSumOfSquares,
    NesterovStep,
    Rescale,
    SGDStep,
    SignStep,
    SignumStep,
    SumOfSquares,
    Update,
    bounded,
)

__all__ = [
    "AdamStep",
    "DelayedStep",
    "GradientStep",
    "MomentumStep",
    "MultiSumOfSquares",
    "NesterovStep",
    "Rescale",
    "SGDStep",
    "SignStep",
    "SignumStep",
    "SumOfSquares",
    "Update",
    "bounded",
]
