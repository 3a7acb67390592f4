"""An empty `mxnet.contrib.amp`: training scripts import it whether or not they use it."""

from typing import NoReturn

_amp_initialized = False


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(
        f"gluonlike has no automatic mixed precision, and so no amp.{name}. "
        "Call net.cast('float16'), and give the optimizer multi_precision=True."
    )
