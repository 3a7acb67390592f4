"""The array class, and the functions and methods that `nd` and `sym` are made from."""

from gluonlike.compiler.composites import CompiledComposite
from gluonlike.core.dispatch import register_compiler
from gluonlike.kernels import register_kernels

register_kernels()
register_compiler(lambda op, inputs: CompiledComposite(op, inputs).apply)
