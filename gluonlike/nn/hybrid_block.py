"""Blocks that can be compiled."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gluonlike import nd, sym
from gluonlike.core.context import current_context
from gluonlike.core.numpy_mode import call_as_nd, call_as_numpy, has_numpy, mode, mode_scope
from gluonlike.core.state import override, state
from gluonlike.core.trace import Symbolic
from gluonlike.core.tree import _flatten, arrays_in
from gluonlike.errors import ArgumentError, DeferredInitializationError, MXNetError, TraceError
from gluonlike.formats.model_files import ArrayFormat
from gluonlike.nn.block import Block
from gluonlike.nn.hooks import OpHook
from gluonlike.nn.hybrid.cache import CaptureCache
from gluonlike.nn.hybrid.export import Recording, export, record
from gluonlike.nn.hybrid.tracing import BlockTrace, Call, Composition, Forward, SilentTrace, device_of
from gluonlike.nn.parameter_dict import ParameterDict
from gluonlike.support.files import StrPath


class HybridBlock(Block, passes_arrays_on=True):
    """A block that `hybridize()` turns into a compiled graph with the same results.

    A subclass defines one of:

    - `forward(self, x, ...)`, which asks its parameters for their `data()`;
    - `hybrid_forward(self, F, x, ..., weight)`, which gets `nd` or `sym` as `F`, and its parameters as
      keywords named after their attributes.

    The code may read shapes, but not the values in arrays.
    """

    _has_hybrid_forward = False
    _op_hook: OpHook | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._has_hybrid_forward = cls.hybrid_forward is not HybridBlock.hybrid_forward

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._active = False
        self._captures = CaptureCache()

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Run `hybrid_forward`. What an override does around this call is never compiled by this block."""
        if not self._has_hybrid_forward:
            raise NotImplementedError(f"{type(self).__name__} must define forward() or hybrid_forward().")
        if self._active and state.trace is None:
            return self._run_compiled(args, kwargs)
        return self._interpret(args, kwargs)

    def hybrid_forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the outputs from `F`, the inputs and the parameters."""
        raise NotImplementedError(f"{type(self).__name__} must define forward() or hybrid_forward().")

    def hybridize(
        self,
        active: bool = True,
        backend: str | None = None,
        clear: bool = True,
        static_alloc: bool = False,
        static_shape: bool = False,
        inline_limit: int = 2,
        forward_bulk_size: int | None = None,
        backward_bulk_size: int | None = None,
        **kwargs: Any,
    ) -> None:
        """Compile this block at its next call, or with `active=False` go back to running it step by step.

        Without `clear`, graphs that are already compiled stay. The options after it are MXNet's tuning
        hints, which are accepted and not needed.
        """
        if backend is not None:
            raise ArgumentError(f"There is no backend {backend!r}. Leave it out to use gluonlike's compiler.")
        self._active = active
        if clear:
            self._clear_cached_op()
        options = {
            "clear": clear,
            "static_alloc": static_alloc,
            "static_shape": static_shape,
            "inline_limit": inline_limit,
            "forward_bulk_size": forward_bulk_size,
            "backward_bulk_size": backward_bulk_size,
        }
        # A child's override may take only the options that its author uses.
        chosen = {name: value for name, value in options.items() if value != _OPTIONS[name].default}
        super().hybridize(active, **chosen, **kwargs)

    def optimize_for(
        self,
        x: Any,
        *args: Any,
        backend: str | None = None,
        clear: bool = False,
        static_alloc: bool = False,
        static_shape: bool = False,
        inline_limit: int = 2,
        forward_bulk_size: int | None = None,
        backward_bulk_size: int | None = None,
        **kwargs: Any,
    ) -> None:
        """Hybridize, and compile for predicting on inputs like these. `export` can follow at once."""
        hints = static_alloc, static_shape, inline_limit, forward_bulk_size, backward_bulk_size
        HybridBlock.hybridize(self, True, backend, clear, *hints, **kwargs)
        with override(recording=False, training=False):
            self(x, *args)

    def register_op_hook(self, callback: Callable[..., Any] | None, monitor_all: bool = False) -> None:
        self._op_hook = None if callback is None else OpHook(callback, monitor_all)
        super().register_op_hook(callback, monitor_all)

    def infer_type(self, *args: Any) -> None:
        """Raise unless the parameters' element types, which only `cast` changes, suit these inputs."""
        call = Call(args, {})
        SilentTrace(device_of(call)).run(self._interpret, call)

    def infer_shape(self, *args: Any, **kwargs: Any) -> None:
        """Complete the shapes of the parameters from those of the inputs.

        The operators that use the parameters supply the shapes. Where they cannot, override this and
        assign each parameter's `shape`.
        """
        call = Call(args, kwargs)
        try:
            SilentTrace(device_of(call)).run(self._compute, call)
        except (TraceError, DeferredInitializationError):
            # Code that cannot be traced to its end can still run eagerly once these shapes are known.
            if not self._reg_params or self._lacks_shapes():
                raise

    def export(
        self, path: StrPath, epoch: int = 0, remove_amp_cast: bool = True, *, format: ArrayFormat = "params"
    ) -> tuple[str, str]:
        """Write `path-symbol.json` and `path-0000.params` for `SymbolBlock.imports`, and return their names.

        The graph is that of the latest hybridized call, in prediction mode. Its input is called `data`,
        or `data0`, `data1` and so on if there are several; a `SymbolBlock` keeps its own names. Sizes that
        the code computed with are fixed. The casts of mixed precision are written only if `remove_amp_cast`
        is False. With `format="safetensors"` the parameters go to `path-0000.safetensors`.
        """
        if self._captures.example is None:
            raise MXNetError(f"To export {self._title()}, first call hybridize() and run it on a batch.")
        with mode_scope(shape=mode.shape or self._captures.is_for_numpy):
            return export(self._record(self._captures.example), path, epoch, format, remove_amp_cast)

    def export_onnx(
        self,
        path: StrPath,
        *inputs: Any,
        dynamic: bool | Sequence[Sequence[int | None]] = True,
        input_names: str | Sequence[str] | None = None,
        output_names: str | Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        """Write the block's prediction as an ONNX file.

        `inputs` are examples of its arguments. They default to those of the latest hybridized call, or to one
        image for `self.preprocess`. Sizes stay dynamic where the code allows, unless `dynamic` is False, or
        is a shape for each input array with None for just those that must. The file's metadata gets
        `self.classes`, `self.preprocess` and `metadata`.
        """
        from gluonlike.nn.hybrid.onnx_export import export_block

        example = Call(inputs, {}) if inputs else self._captures.example
        names = {"input_names": input_names, "output_names": output_names}
        is_for_numpy = mode.array or (has_numpy(arrays_in(inputs)) if inputs else self._captures.is_for_numpy)
        with mode_scope(shape=is_for_numpy, array=is_for_numpy):
            export_block(self, path, example, metadata, dynamic=dynamic, **names)

    def trace_reasons(self) -> list[str]:
        """For each time that this block was traced after the first, a sentence on why."""
        return list(self._captures.reasons)

    def explain(self) -> str:
        """The optimised graphs of this block and the kernels chosen for them, as text."""
        entries = self._captures.entries.values()
        if not entries:
            return f"{self._title()} has no compiled graph. Call hybridize() and run it on a batch."
        return "\n\n".join(
            f"Capture {number} of {self._title()}\n{entry.capture.compiled.describe()}"
            for number, entry in enumerate(entries, 1)
        )

    # GluonTS saves these two beside an export, and sets them on the SymbolBlock that it imports.
    @property
    def _in_format(self) -> Any:
        call = self._captures.example
        return None if call is None else _flatten(call.args, "input")[1]

    @property
    def _out_format(self) -> Any:
        if (call := self._captures.example) is None:
            return None
        with override(recording=False, training=False):
            return _flatten(BlockTrace(current_context()).run(self._as_last_called, call), "output")[1]

    @property
    def _as_last_called(self) -> Forward:
        return self._interpret_for_numpy if self._captures.is_for_numpy else self._interpret

    def _record(self, example: Call) -> Recording:
        return record(self._as_last_called, example)

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._has_hybrid_forward:
            return self.forward(*args, **kwargs)
        if self._active and state.trace is None:
            return self._run_compiled(args, kwargs)
        return self._interpret(args, kwargs)

    def _run_compiled(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if mode.array:  # Captures take and give `nd` arrays.
            return call_as_nd(lambda *args, **kwargs: self._run_compiled(args, kwargs), args, kwargs)
        self._captures.is_for_numpy = is_for_numpy = mode.is_suspended
        forward = self._interpret_for_numpy if is_for_numpy else self._interpret
        return self._captures.call(self, forward, args, kwargs, self._op_hook)

    def _interpret_for_numpy(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """`_interpret` on `nd` arrays or symbols, which users' code sees as those of `np`."""
        across = call_as_numpy if self._is_users else call_as_nd
        with mode_scope(shape=False, array=False, is_suspended=True):
            return across(lambda *args, **kwargs: self._interpret(args, kwargs), args, kwargs)

    def _interpret(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run the user's code, once the parameters have their shapes."""
        if self._lacks_shapes():
            self._infer_missing_shapes(Call(args, kwargs))
        return self._compute(args, kwargs)

    def _compute(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        first = next(arrays_in((args, kwargs)), None)
        if state.trace is not None or isinstance(first, Symbolic):
            with self.name_scope():
                return self._compute_on_symbols(args, kwargs)
        if not self._has_hybrid_forward:
            return self.forward(*args, **kwargs)
        ctx = current_context() if first is None else first._ctx
        arrays = {name: parameter.data(ctx) for name, parameter in self._reg_params.items()}
        with ctx:
            return self.hybrid_forward(nd, *args, **kwargs, **arrays)

    def _compute_on_symbols(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._has_hybrid_forward:
            variables = {name: parameter.var() for name, parameter in self._reg_params.items()}
            return self.hybrid_forward(sym, *args, **kwargs, **variables)
        if state.trace is not None:
            return self.forward(*args, **kwargs)
        with Composition(current_context()):
            return self.forward(*args, **kwargs)

    def _lacks_shapes(self) -> bool:
        return not all(parameter._has_shape for parameter in self._reg_params.values())

    def _infer_missing_shapes(self, call: Call) -> None:
        if any(isinstance(array, Symbolic) and not array._value.node.types for array in arrays_in(call)):
            return
        if state.trace is not None and state.trace.has_dynamic_shapes:
            raise TraceError(
                "A graph cannot infer parameters' shapes from a size that depends on values. Give every size."
            )
        # An override of `infer_shape` need not take the keywords that the block does.
        accepted = inspect.signature(self.infer_shape).parameters
        takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
        keywords = {name: value for name, value in call.kwargs.items() if takes_all or name in accepted}
        if (trace := state.trace) is None:
            self.infer_shape(*call.args, **keywords)
        elif type(self).infer_shape is not HybridBlock.infer_shape:
            # Shapes read only to size the parameters do not tie the graph to them.
            before = trace.read_shapes, trace.read_unknown_shape
            self.infer_shape(*call.args, **keywords)
            trace.read_shapes, trace.read_unknown_shape = before

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_captures"}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, _captures=CaptureCache())


_OPTIONS = inspect.signature(HybridBlock.hybridize).parameters
