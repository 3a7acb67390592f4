"""Making eager calls use kernels however small their arrays are, and seeing what really ran."""

import contextlib

import pytest

from gluonlike.core import dispatch
from gluonlike.core.context import cpu
from gluonlike.core.dispatch import KERNELS, find_kernel
from gluonlike.core.state import override
from gluonlike.core.types import ArrayType
from gluonlike.kernels.registry import Binding


@contextlib.contextmanager
def kernels_at_any_size():
    """Gives the set of the names of the kernels that have run."""
    ran = set()

    def watching(make_runner):
        def runner(binding, *arguments):
            run = make_runner(binding, *arguments)
            return run and (lambda inputs: ran.add(binding.name) or run(inputs))

        return runner

    with pytest.MonkeyPatch.context() as patch:
        for bindings in KERNELS.values():
            for binding in bindings:
                patch.setattr(binding, "eager_from", 0)
        for kind in Binding, *Binding.__subclasses__():
            patch.setattr(kind, "runner", watching(kind.runner))
        dispatch.forget_prepared_calls()
        try:
            yield ran
        finally:
            dispatch.forget_prepared_calls()


@contextlib.contextmanager
def watching_references():
    """Gives the set of the operators that ran as their reference although a kernel claims them."""
    claimed, run = set(), dispatch.run_reference

    def run_reference(op, xp, arrays, types):
        with override(use_kernels=True):
            # Eagerly, an operator without inputs is always its reference.
            if arrays and find_kernel(op, [ArrayType(array.shape, array.dtype) for array in arrays], cpu()):
                claimed.add(op.name)
        return run(op, xp, arrays, types)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dispatch, "run_reference", run_reference)
        yield claimed
