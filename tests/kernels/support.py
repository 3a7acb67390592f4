"""What the kernel tests share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from gluonlike.core.context import cpu
from gluonlike.core.types import ArrayType
from gluonlike.kernels.backend import backend_for
from gluonlike.kernels.cpu.llvm.target import NEON, host_targets
from gluonlike.kernels.cpu.loops import launch_rows
from gluonlike.kernels.cpu.program import Program
from gluonlike.kernels.expression import record
from gluonlike.kernels.registry import in_slots

ROOT = Path(__file__).parents[2]

_LEAST = host_targets()[-1]
NEON_GEOMETRY = _LEAST._replace(
    name="neon_geometry",
    lanes=NEON.lanes,
    registers=NEON.registers,
    features=_LEAST.features.removesuffix(",+dotprod"),
)
"""Plain NEON's vector width and tile sizes, in code that this machine can run."""
TARGETS = [*host_targets(), NEON_GEOMETRY]


def for_targets(targets=TARGETS):
    return pytest.mark.parametrize("target", targets, ids=lambda target: target.name, indirect=True)


def run_bound(bind, arrays, result_types):
    """Run what `bind(program, inputs, outputs)` launches, however small the arrays are."""
    types = [ArrayType(array.shape, array.dtype) for array in arrays]
    places, builder = (
        in_slots([*types, *result_types]),
        backend_for(cpu()).builder(len(types) + len(result_types)),
    )
    bind(builder, places[: len(types)], places[len(types) :])
    outputs = [np.full(type.shape, -12345).astype(type.dtype) for type in result_types]
    Program(builder).run([*arrays, *outputs])
    return outputs


def run_formula(formula, *arrays):
    def bind(program, inputs, outputs):
        operands = (places for places in (inputs, outputs))
        launch_rows(program, record(formula, len(arrays)), arrays[0].shape, *operands)

    return run_bound(bind, arrays, [ArrayType(arrays[0].shape)])[0]


def run_python(code, **environment):
    """What `code` prints in a new process, which must end well and without a word on standard error."""
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        cwd=ROOT,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        timeout=1800,  # Emulated AArch64 is twenty times slower.
    )
    assert (process.returncode, process.stderr) == (0, ""), process.stdout[-300:]
    return process.stdout.strip()
