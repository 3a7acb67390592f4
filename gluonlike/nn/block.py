"""The base of all layers and models."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

from gluonlike.core.numpy_mode import (
    call_as_nd,
    call_as_numpy,
    has_numpy,
    is_library_code,
    mode,
    nd_code,
    users_code,
)
from gluonlike.core.state import override, state
from gluonlike.core.tree import leaves
from gluonlike.errors import ArgumentError, MXNetError
from gluonlike.nn import changes, checkpoint
from gluonlike.nn.checkpoint import outline_of, require_outline, unlisted_parameters
from gluonlike.nn.hooks import HookHandle, Hooks
from gluonlike.nn.hybrid.tracing import SilentTrace
from gluonlike.nn.initializer import InitializerLike
from gluonlike.nn.parameter import DEFAULT_INITIALIZER, Constant, Contexts, Parameter
from gluonlike.nn.parameter_dict import ParameterDict
from gluonlike.nn.remedies import add_remedy, name_block
from gluonlike.nn.saved_arrays import read_named, strip_arg_aux
from gluonlike.nn.scope import NameScope, new_scope
from gluonlike.nn.summary import shown_settings, summarize
from gluonlike.support.files import StrPath, atomic_write, save_together
from gluonlike.support.messages import first_few

_ABSENT = object()
_TAKING_ARRAYS = ("forward", "hybrid_forward", "begin_state", "unroll")
"""The methods of the library's layers that users call, or reach with `super()`."""


class Block:
    """A layer or a model. A subclass assigns its layers and parameters to attributes and defines `forward`.

    `prefix` starts the names of its parameters. With `params`, it shares those of another block.
    """

    _revision = 0
    """Changes whenever a graph captured from this block may have gone out of date."""
    _in_summary = True
    _is_users = False
    """Whether code from outside the library computes the outputs. In NumPy mode that gets `np` arrays."""

    def __init_subclass__(cls, passes_arrays_on: bool = False, **kwargs: Any) -> None:
        """A library class is written for `nd` arrays, unless it only `passes_arrays_on`."""
        super().__init_subclass__(**kwargs)
        if is_library_code(cls) and not passes_arrays_on:
            for name in vars(cls).keys() & _TAKING_ARRAYS:
                setattr(cls, name, nd_code(vars(cls)[name]))
        cls._is_users = not all(is_library_code(getattr(cls, name, Block)) for name in _TAKING_ARRAYS[:2])

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        if not isinstance(prefix, str | None):
            hint = (
                " Add layers with add(), or assign them to attributes." if isinstance(prefix, Block) else ""
            )
            raise ArgumentError(
                f"{type(self).__name__} expects a string prefix, but got {type(prefix).__name__}.{hint}"
            )
        self._scope = new_scope(prefix, params, self._alias())
        self._prefix = self._scope.prefix
        self._params = self._scope.params
        self._name = self._prefix.removesuffix("_")
        self._children: dict[str, Block] = {}
        self._reg_params: dict[str, Parameter] = {}
        self._forward_pre_hooks: Hooks = {}
        self._forward_hooks: Hooks = {}

    @property
    def prefix(self) -> str:
        return self._prefix

    @property
    def name(self) -> str:
        return self._name

    @property
    def params(self) -> ParameterDict:
        """This block's own parameters. `collect_params` adds those of its children."""
        return self._params

    def name_scope(self) -> NameScope:
        """Blocks made inside `with self.name_scope():` get this block's prefix before their own."""
        self._scope.prefix, self._scope.params = self._prefix, self._params  # Subclasses replace these.
        return self._scope

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        hooked = (self._forward_pre_hooks or self._forward_hooks) and not isinstance(state.trace, SilentTrace)
        if hooked:
            for hook in list(self._forward_pre_hooks.values()):
                users_code(hook)(self, args)
        call = self._call_across_modes if mode.array or mode.is_suspended or has_numpy(args) else self._call
        try:
            if state.detects_anomalies:
                with override(block=self._title()):
                    result = call(args, kwargs)
            else:
                result = call(args, kwargs)
        except MXNetError as error:
            add_remedy(error, self._title(), self._reg_params, (args, kwargs))
            name_block(error, self._title())
            raise
        if hooked:
            for hook in list(self._forward_hooks.values()):
                users_code(hook)(self, args, result)
        return result

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the outputs."""
        raise NotImplementedError(f"{type(self).__name__} must define forward().")

    def register_child(self, block: "Block", name: str | None = None) -> None:
        """Adopt a block that is not held in an attribute. Its name is by default its position."""
        if not isinstance(block, Block):
            raise ArgumentError(f"{self._title()} expects a Block as a child, but got {block!r}.")
        self._children[str(len(self._children)) if name is None else name] = block
        self._clear_cached_op()

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs)` before each forward pass."""
        return HookHandle().attach(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs, outputs)` after each forward pass.

        Hooks see real arrays, so the hybridized blocks around a hooked one run step by step.
        """
        return HookHandle().attach(self._forward_hooks, hook)

    def register_op_hook(self, callback: Callable[..., Any] | None, monitor_all: bool = False) -> None:
        """Call `callback(name, operator, array)` for each operator's results in hybridized blocks.

        `monitor_all` adds the operators' inputs. The blocks run unoptimised until None takes its place.
        """
        for child in self._children.values():
            child.register_op_hook(callback, monitor_all)

    def summary(self, *inputs: Any) -> None:
        """Predict on `inputs`, and print each layer's output shapes and number of parameters."""
        print(summarize(self, inputs))

    def apply(self, fn: Callable[["Block"], Any]) -> Self:
        """Call `fn` on every block below this one, and then on this one."""
        for child in list(self._children.values()):
            child.apply(fn)
        fn(self)
        return self

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """The parameters here and below. `select` is a regular expression for the start of their names."""
        self._warn_of_unregistered_blocks()
        collected = ParameterDict(self._params.prefix)
        own = self._own_parameters().items()
        collected.update({name: parameter for name, parameter in own if not select or re.match(select, name)})
        for child in self._children.values():
            collected.update(child.collect_params(select=select))
        return collected

    def initialize(
        self,
        init: "InitializerLike | None" = DEFAULT_INITIALIZER,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Initialize all parameters. `init`, by default `Uniform()`, serves those without their own."""
        self.collect_params().initialize(init, ctx, verbose, force_reinit)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Compile the hybrid blocks below this one."""
        for child in self._children.values():
            child.hybridize(active, **kwargs)

    def cast(self, dtype: Any) -> None:
        """Convert all parameters to `dtype`."""
        for child in self._children.values():
            child.cast(dtype)
        for parameter in self._own_parameters().values():
            parameter.cast(dtype)

    def save_parameters(self, filename: StrPath, deduplicate: bool = False) -> None:
        """Save under attribute paths such as `body.0.weight`; with `deduplicate`, tied weights only once."""
        keyed = self._collect_params_with_prefix()
        keyed |= {key: each for key, each in unlisted_parameters(self, keyed).items() if each._has_values}
        checkpoint.save(filename, keyed, deduplicate)

    def load_parameters(
        self,
        filename: StrPath,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Load a file from `save_parameters`, `save_params`, `ParameterDict.save` or `export`.

        With `cast_dtype`, a differing element type is converted to the "current" one or replaced by the
        "saved" one, as `dtype_source` says. If the file does not fit, the model stays as it was.
        """
        arrays = strip_arg_aux(read_named(filename))
        by_name = {name: each for block in self._walk() for name, each in block._own_parameters().items()}
        by_short_name = {name.removeprefix(self._prefix): parameter for name, parameter in by_name.items()}
        by_path = self._collect_params_with_prefix()
        unlisted = unlisted_parameters(self, by_path)
        by_path |= {key: parameter for key, parameter in unlisted.items() if key in arrays}
        parameters = max(by_path, by_short_name, by_name, key=lambda keyed: len(keyed.keys() & arrays.keys()))
        source = f"'{os.fspath(filename)}'"
        checkpoint.load(
            parameters, arrays, source, ctx, allow_missing, ignore_extra, cast_dtype, dtype_source
        )
        # MXNet's files lack the unlisted parameters, and must load even so.
        loaded = set(parameters.values())
        lost = [
            key for key, each in unlisted.items() if each not in loaded and not isinstance(each, Constant)
        ]
        if lost and not allow_missing:
            warnings.warn(
                f"{source} holds no values for {first_few(map(repr, lost))}, which stay as they were.",
                stacklevel=2,
            )

    def save(self, prefix: StrPath) -> None:
        """Write the parameters to `prefix-model.params`, and a list of the blocks to `prefix-model.json`."""
        with save_together():
            self.save_parameters(f"{os.fspath(prefix)}-model.params")
            with atomic_write(f"{os.fspath(prefix)}-model.json") as file:
                file.write(outline_of(self))

    def load(self, prefix: StrPath) -> None:
        """Load what `save` wrote from a model that was built like this one."""
        require_outline(self, f"{os.fspath(prefix)}-model.json")
        self.load_parameters(f"{os.fspath(prefix)}-model.params")

    def save_params(self, filename: StrPath) -> None:
        """Save under the parameters' names less this block's prefix, as early versions of Gluon did."""
        self.collect_params().save(filename, strip_prefix=self._prefix)

    def load_params(
        self, filename: StrPath, ctx: Contexts = None, allow_missing: bool = False, ignore_extra: bool = False
    ) -> None:
        """The old name of `load_parameters`."""
        self.load_parameters(filename, ctx, allow_missing, ignore_extra)

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if state.trace is None:
            return self.forward(*args, **kwargs)
        with self.name_scope():
            return self.forward(*args, **kwargs)

    def _call_across_modes(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        across = call_as_numpy if self._is_users else call_as_nd
        return across(lambda *args, **kwargs: self._call(args, kwargs), args, kwargs)

    def _alias(self) -> str:
        """The word from which the automatic prefix is made."""
        return type(self).__name__.lower()

    def _title(self) -> str:
        return f"{type(self).__name__} {self._name!r}" if self._name else type(self).__name__

    def _clear_cached_op(self) -> None:
        """Make every hybridized block that contains this one trace again."""
        self._revision = changes.note()
        changes.note()  # Another thread may have looked between the count and the assignment.

    def _walk(self) -> Iterator["Block"]:
        yield self
        for child in self._children.values():
            yield from child._walk()

    def _own_parameters(self) -> dict[str, Parameter]:
        """`params`, and the parameters that were made elsewhere and assigned to attributes."""
        own = dict(self._params.items())
        listed = set(own.values())
        return own | {each.name: each for each in self._reg_params.values() if each not in listed}

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """The parameters by the keys that `save_parameters` gives them."""
        prefix += "." if prefix else ""
        keyed = {prefix + name: parameter for name, parameter in self._reg_params.items()}
        for name, child in self._children.items():
            keyed.update(child._collect_params_with_prefix(prefix + name))
        return keyed

    def _in_containers(self) -> Iterator[tuple[str, "Block | Parameter"]]:
        for name, value in vars(self).items():
            if name not in ("_children", "_reg_params") and isinstance(value, list | tuple | dict):
                yield from leaves(value, name, Block | Parameter, ".{}")

    def _warn_of_unregistered_blocks(self) -> None:
        outside = {held: path for path, held in self._in_containers() if isinstance(held, Block)}
        for block in self._walk() if outside else ():
            outside.pop(block, None)
        for name in dict.fromkeys(path.partition(".")[0] for path in outside.values()):
            warnings.warn(
                f"{self._title()} keeps blocks in {name!r}, so collect_params() and initialize() leave them "
                "out. To train them with the rest, put them in a Sequential or call register_child().",
                stacklevel=3,
            )

    def _register(self, name: str, value: Any) -> None:
        """Bring the children and parameters in line with an attribute's new value."""
        if "_children" not in vars(self):
            raise MXNetError(
                f"{type(self).__name__} must call super().__init__() before it assigns {name!r}."
            )
        replaced = self._reg_params.get(name)
        if isinstance(value, Parameter):
            self._reg_params[name] = value
        else:
            self._reg_params.pop(name, None)
        if replaced is not None and replaced not in self._reg_params.values():
            self._params._params = {key: each for key, each in self._params.items() if each is not replaced}
        if isinstance(value, Block):
            self.register_child(value, name)
        else:
            self._children.pop(name, None)
            self._clear_cached_op()

    def _assign(self, name: str, value: Any) -> None:
        previous = vars(self).get(name, _ABSENT)
        if isinstance(value, Block | Parameter) or isinstance(previous, Block | Parameter):
            self._register(name, value)
        object.__setattr__(self, name, value)
        changes.assignments += 1
        # A captured graph holds the values that public attributes had.
        if not name.startswith("_") and not _same_setting(previous, value):
            self._clear_cached_op()

    if not TYPE_CHECKING:  # Type checkers would allow any attribute.
        __setattr__ = _assign

    def __delattr__(self, name: str) -> None:
        if isinstance(vars(self).get(name), Block | Parameter):
            self._register(name, None)
        object.__delattr__(self, name)
        changes.assignments += 1

    def __repr__(self) -> str:
        if not self._children:
            return f"{type(self).__name__}({shown_settings(self)})"
        lines = [f"({name}): {child!r}".replace("\n", "\n  ") for name, child in self._children.items()]
        return type(self).__name__ + "(\n" + "".join(f"  {line}\n" for line in lines) + ")"


def _same_setting(old: object, new: object) -> bool:
    return old is new or (type(old) is type(new) and isinstance(new, int | float | str) and old == new)
