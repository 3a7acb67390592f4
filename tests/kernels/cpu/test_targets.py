"""Every kernel on every instruction set. A new kernel needs only a `large()` case in the operator table."""

import gc

import llvmlite.binding as llvm
import pytest

from gluonlike.errors import ArgumentError
from gluonlike.kernels.cpu import scheduler
from gluonlike.kernels.cpu.gemm import operands
from gluonlike.kernels.cpu.llvm import function, target, toolchain
from gluonlike.kernels.cpu.llvm.target import NEON, host_targets, using_target
from tests.kernels.cpu import test_expansion
from tests.kernels.support import NEON_GEOMETRY, TARGETS, for_targets
from tests.ops.harness import VALID, assert_same, for_each, run_eagerly, run_hybridized, run_reference

LARGE = [case for case in VALID if case.is_large]
AARCH64_ELF_MACHINE = 183


@for_each(LARGE)
@for_targets(TARGETS[1:])  # The table's own tests cover the best one.
def test_kernels_match_the_reference(target, case):
    assert_same(case, run_hybridized(case), run_reference(case))


def test_every_kernel_compiles_for_aarch64():
    with using_target(NEON_GEOMETRY):
        for case in LARGE:
            run_eagerly(case)
            run_hybridized(case)
        test_expansion.Block(3, 20).check(1, 3, 4, 5)
    loaded = (variant for variant in function.LOADED if variant.target == NEON_GEOMETRY)
    used = {each for variant in loaded for each in variant._with_callees()}
    variants = [variant.function.variant(NEON, **variant.options) for variant in used]
    variants += [scheduler.serve.variant(NEON), scheduler.run_launches.variant(NEON)]
    variants.append(operands.interleave_rows.variant(NEON))  # Only a bfloat16 dot product leads to it.
    for variant in variants:
        code = toolchain.compile_object(variant.source, NEON)
        assert int.from_bytes(code[18:20], "little") == AARCH64_ELF_MACHINE
        sections = llvm.ObjectFileRef.from_data(code).sections()
        assert any(section.is_text() and section.size() for section in sections)
    declared = {
        routine
        for routine in gc.get_objects()
        if issubclass(type(routine), function.Routine) and routine.emit.__module__.startswith("gluonlike.")
    }
    missing = declared - {variant.function for variant in variants}
    assert sorted(routine.name for routine in missing) == [], "Add a large() case that reaches these."


def test_the_environment_can_choose_a_lesser_instruction_set(monkeypatch):
    monkeypatch.setattr(target, "_current", None)
    monkeypatch.setenv("GLUONLIKE_ISA", host_targets()[-1].name)
    assert target.current_target() == host_targets()[-1]


def test_an_instruction_set_that_the_machine_lacks_is_refused(monkeypatch):
    monkeypatch.setattr(target, "_current", None)
    monkeypatch.setenv("GLUONLIKE_ISA", "altivec")
    with pytest.raises(ArgumentError, match="'altivec', but this machine runs only"):
        target.current_target()
