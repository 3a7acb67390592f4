"""A kernel's parameters, and the NumPy values that may be passed for them."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.lib.array_utils import byte_bounds

Argument = np.ndarray | np.generic

# The keys are spelled as g++ prints them.
_DTYPES = {
    "bool": np.bool_,
    "signed char": np.int8,
    "unsigned char": np.uint8,
    "int": np.int32,
    "unsigned int": np.uint32,
    "long long int": np.int64,
    "long long unsigned int": np.uint64,
    "__half": np.float16,
    "float": np.float32,
    "double": np.float64,
}


@dataclass(frozen=True)
class Parameter:
    dtype: np.dtype
    is_pointer: bool
    is_written: bool

    def accepts(self, argument: object) -> bool:
        if not self.is_pointer:
            return isinstance(argument, np.generic) and argument.dtype == self.dtype
        return (
            isinstance(argument, np.ndarray)
            and argument.dtype == self.dtype
            and argument.flags.aligned
            and (argument.flags.writeable or not self.is_written)
        )

    def __str__(self) -> str:
        if not self.is_pointer:
            return f"a NumPy {self.dtype} scalar"
        return f"{'a writable' if self.is_written else 'an'} array of {self.dtype}"


def parse_parameters(description: str) -> tuple[Parameter, ...]:
    """Read g++'s description of a template, which ends like `[with Parameters = {float*, int}]`."""
    type_names = re.findall(r"[^, ][^,]*", description[description.index("{") + 1 : description.rindex("}")])
    return tuple(_parse_parameter(type_name) for type_name in type_names)


def _parse_parameter(type_name: str) -> Parameter:
    element = type_name.removeprefix("const ").removesuffix("*")
    if element not in _DTYPES:
        raise TypeError(f"The shim cannot pass a parameter of type {type_name}.")
    is_pointer = type_name.endswith("*")
    return Parameter(
        np.dtype(_DTYPES[element]), is_pointer, is_pointer and not type_name.startswith("const ")
    )


def check_arguments(name: str, parameters: tuple[Parameter, ...], arguments: tuple[Argument, ...]) -> None:
    if len(arguments) != len(parameters):
        raise TypeError(f"Kernel {name} takes {len(parameters)} arguments, but got {len(arguments)}.")
    for position, (parameter, argument) in enumerate(zip(parameters, arguments, strict=True)):
        if not parameter.accepts(argument):
            raise TypeError(
                f"Argument {position} of kernel {name} must be {parameter}, but is {_describe(argument)}."
            )


def allocation_bounds(argument: Argument) -> tuple[int, int]:
    """The memory that an argument opens to a kernel, which sees a pointer and not the view it came from."""
    if not isinstance(argument, np.ndarray):
        return 0, 0
    owner = link = argument
    while (link := getattr(link, "base", None)) is not None:
        if isinstance(link, np.ndarray):
            owner = link
    return byte_bounds(owner)


def _describe(argument: object) -> str:
    if isinstance(argument, np.ndarray):
        read_only = "" if argument.flags.writeable else ", read-only"
        misaligned = "" if argument.flags.aligned else ", misaligned"
        return f"an array of {argument.dtype}{read_only}{misaligned}"
    if isinstance(argument, np.generic):
        return f"a NumPy {argument.dtype} scalar"
    return f"a Python {type(argument).__name__}"
