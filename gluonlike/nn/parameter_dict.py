"""Parameters by name."""

import os
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import Any

import numpy as np

from gluonlike.core.context import Context
from gluonlike.core.types import as_dtype
from gluonlike.errors import ArgumentError
from gluonlike.nn import checkpoint, initializer
from gluonlike.nn.initializer import InitializerLike
from gluonlike.nn.parameter import DEFAULT_INITIALIZER, Constant, Contexts, Parameter, to_numpy
from gluonlike.nn.saved_arrays import read_named, strip_arg_aux
from gluonlike.support.files import StrPath


class ParameterDict:
    """Parameters by full name. `get` looks in `shared` before it makes a new one."""

    def __init__(self, prefix: str = "", shared: "ParameterDict | None" = None) -> None:
        self._prefix = prefix
        self._params: dict[str, Parameter] = {}
        self._shared = shared

    @property
    def prefix(self) -> str:
        """What `get` puts before a name."""
        return self._prefix

    def get(self, name: str, **kwargs: Any) -> Parameter:
        """The parameter called `prefix + name`. `kwargs` make it if it is new, and must fit it if not."""
        parameter = self._get_impl(name := self._prefix + name)
        if parameter is None:
            parameter = self._params[name] = Parameter(name, **kwargs)
        else:
            for attribute, value in kwargs.items():
                _reconcile(parameter, attribute, value)
        return parameter

    def get_constant(self, name: str, value: Any = None) -> Constant:
        """The constant called `prefix + name`, made from `value` if it is new."""
        constant = self._get_impl(name := self._prefix + name)
        if constant is None:
            if value is None:
                raise KeyError(f"There is no constant {name!r}. Pass a value to make it.")
            constant = self._params[name] = Constant(name, value)
        if not isinstance(constant, Constant):
            raise ArgumentError(f"{name!r} is a parameter, not a constant. Choose another name.")
        held = constant.value.asnumpy()
        if value is not None and not np.array_equal(to_numpy(value).astype(held.dtype), held, equal_nan=True):
            raise ArgumentError(f"The constant {name!r} exists with another value. Choose another name.")
        return constant

    def update(self, other: "ParameterDict | Mapping[str, Parameter]") -> None:
        """Add the parameters of `other`."""
        for name, parameter in other.items():
            if self._params.get(name, parameter) is not parameter:
                raise ArgumentError(
                    f"Two parameters are called {name!r}. Rename one, or give its block another prefix."
                )
        self._params.update(other.items())

    def initialize(
        self,
        init: "InitializerLike | None" = DEFAULT_INITIALIZER,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Initialize every parameter. `init`, by default `Uniform()`, serves those without their own."""
        # The default is shared, and must not stay verbose.
        general = initializer.create("uniform" if init is None or init is DEFAULT_INITIALIZER else init)
        if verbose:
            general.set_verbosity(True)
        for parameter in self.values():
            parameter.initialize(None, ctx, general, force_reinit=force_reinit)

    def zero_grad(self) -> None:
        """Set all gradients to zero."""
        for parameter in self.values():
            parameter.zero_grad()

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move all parameters to other devices."""
        for parameter in self.values():
            parameter.reset_ctx(ctx)

    def list_ctx(self) -> list[Context]:
        """The devices that hold any of the parameters."""
        return list(dict.fromkeys(ctx for parameter in self.values() for ctx in parameter.list_ctx()))

    def setattr(self, name: str, value: Any) -> None:
        """Set an attribute of every parameter, as in `setattr("grad_req", "null")`."""
        for parameter in self.values():
            setattr(parameter, name, value)

    def save(self, filename: StrPath, strip_prefix: str = "") -> None:
        """Save under the full names, less `strip_prefix`."""
        for name in self:
            if not name.startswith(strip_prefix):
                raise ArgumentError(
                    f"Parameter {name!r} does not start with the prefix {strip_prefix!r}. "
                    "Make layers inside `with self.name_scope():`, or use save_parameters()."
                )
        checkpoint.save(filename, {name.removeprefix(strip_prefix): self[name] for name in self})

    def load(
        self,
        filename: StrPath,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Load a file from `save` or `export`, whose names lack `restore_prefix`.

        The other options are those of `Block.load_parameters`.
        """
        arrays = read_named(filename)
        self.load_dict(
            arrays, ctx, allow_missing, ignore_extra, restore_prefix, filename, cast_dtype, dtype_source
        )

    def load_dict(
        self,
        param_dict: Mapping[str, Any],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        filename: StrPath | None = None,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """`load`, from arrays by name. `filename` is only for error messages."""
        arrays = {restore_prefix + name: array for name, array in strip_arg_aux(param_dict).items()}
        source = "the dict" if filename is None else f"'{os.fspath(filename)}'"
        checkpoint.load(
            self._params, arrays, source, ctx, allow_missing, ignore_extra, cast_dtype, dtype_source
        )

    def items(self) -> ItemsView[str, Parameter]:
        return self._params.items()

    def keys(self) -> KeysView[str]:
        return self._params.keys()

    def values(self) -> ValuesView[Parameter]:
        return self._params.values()

    def _get_impl(self, name: str) -> Parameter | None:
        if name not in self._params and self._shared is not None and name in self._shared:
            self._params[name] = self._shared[name]
        return self._params.get(name)

    def __getitem__(self, name: str) -> Parameter:
        return self._params[name]

    def __contains__(self, name: object) -> bool:
        return name in self._params

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __len__(self) -> int:
        return len(self._params)

    def __bool__(self) -> bool:
        return True  # Programs write `if params:` to ask whether they were given a dict.

    def __repr__(self) -> str:
        lines = "".join(f"  {parameter!r}\n" for parameter in self.values())
        return f"{self._prefix} (\n{lines})".lstrip()


def _reconcile(parameter: Parameter, attribute: str, value: Any) -> None:
    """Check what a second user asks of a shared parameter, and fill in what the first left open."""
    if value is None or attribute in ("allow_deferred_init", "differentiable"):
        return
    existing = getattr(parameter, f"_{attribute}" if attribute.endswith("stype") else attribute)
    if attribute == "shape" or existing is None:
        setattr(parameter, attribute, value)
        return
    normalize: Any = {"dtype": as_dtype, "init": initializer.create}.get(attribute, lambda value: value)
    if normalize(existing) != normalize(value):
        raise ArgumentError(
            f"Parameter {parameter.name!r} exists with {attribute}={existing!r}, "
            f"so it cannot be shared with {attribute}={value!r}."
        )
