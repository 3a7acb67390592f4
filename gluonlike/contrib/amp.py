"""The names of `mxnet.contrib.amp`."""

from gluonlike.training import amp as amp
from gluonlike.training.amp import (
    convert_hybrid_block,
    convert_model,
    init,
    init_trainer,
    list_lp16_ops,
    scale_loss,
    unscale,
)

__all__ = [
    "convert_hybrid_block",
    "convert_model",
    "init",
    "init_trainer",
    "list_lp16_ops",
    "scale_loss",
    "unscale",
]


def __getattr__(name: str) -> bool:
    if name == "_amp_initialized":  # GluonNLP reads it, and `init` changes it.
        return amp._amp_initialized
    raise AttributeError(f"gluonlike has no amp.{name}. It has {', '.join(__all__)}.")
