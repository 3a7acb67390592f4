"""MXNet's Module API, over `SymbolBlock` and `Trainer`."""

from gluonlike.compat.module.base_module import BaseModule
from gluonlike.compat.module.bucketing_module import BucketingModule
from gluonlike.compat.module.module import Module

__all__ = ["BaseModule", "BucketingModule", "Module"]
