"""Initializers, which give parameters their first values. Also known as `gluonlike.init`."""

from gluonlike.nn.initializer.base import InitDesc, Initializer, InitializerLike, alias, create, register
from gluonlike.nn.initializer.by_name import Load, Mixed
from gluonlike.nn.initializer.fixed import Bilinear, Constant, LSTMBias, One, Zero
from gluonlike.nn.initializer.recurrent import FusedRNN
from gluonlike.nn.initializer.sampled import MSRAPrelu, Normal, Orthogonal, Uniform, Xavier

__all__ = [
    "Bilinear",
    "Constant",
    "FusedRNN",
    "InitDesc",
    "Initializer",
    "InitializerLike",
    "LSTMBias",
    "Load",
    "MSRAPrelu",
    "Mixed",
    "Normal",
    "One",
    "Orthogonal",
    "Uniform",
    "Xavier",
    "Zero",
    "alias",
    "create",
    "register",
]
