"""MXNet's Module API, over `SymbolBlock` and `Trainer`."""

from gluonlike.compat.module.base_module import BaseModule
from gluonlike.compat.module.bucketing_module import BucketingModule
from gluonlike.compat.module.module import Module
from gluonlike.compat.module.python_module import PythonLossModule, PythonModule
from gluonlike.compat.module.sequential_module import SequentialModule

__all__ = ["BaseModule", "BucketingModule", "Module", "PythonLossModule", "PythonModule", "SequentialModule"]
