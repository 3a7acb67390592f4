"""What an operator is. `docs/architecture.md` shows how to add one."""

import difflib
import functools
import importlib
import inspect
import typing
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self, TypeAlias, dataclass_transform

from gluonlike.core import attributes, dispatch
from gluonlike.core.operand import REGISTRY
from gluonlike.core.types import ArrayType, DType, Shape
from gluonlike.errors import ArgumentError, DTypeError, ShapeError

Gradients: TypeAlias = Any
"""Per input (a bare item if there is one): its gradient, None for zero, or a function that is called
only if the gradient is wanted. A gradient may keep the broadcast shape of the output."""

REQUIRED: Any = object()
"""The default of an attribute that has none, but that MXNet lists after one that does."""


@dataclass_transform(frozen_default=True)
class Op:
    """An operator with its attributes set. Call it on arrays or symbols.

    A subclass lists its attributes as annotated fields, like a dataclass, and is one of:

    - a primitive, with `infer`, `forward` and `backward`;
    - a composite, with `expand`;
    - a fused composite, which adds `infer` and `backward` for use when a kernel takes it whole.
      Elsewhere, and for higher derivatives, its expansion serves.
    """

    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    inputs: ClassVar[tuple[str, ...]] = ("data",)
    """Names of the inputs. A last one that starts with `*` stands for any number."""
    saves: ClassVar[tuple[str, ...]] = ()
    """The inputs, and "out", whose values `backward` reads. Of the others it has only the types."""
    auxiliary: ClassVar[tuple[str, ...]] = ()
    """Inputs that the operator updates itself, such as running statistics."""
    hidden_outputs: ClassVar[int] = 0
    """How many results, at the end of those from `infer`, only `backward` sees."""
    compiles_alone: ClassVar[bool | Literal["unrecorded"]] = False
    """Whether an eager call of this composite on large arrays runs as a plan, in which its parts fuse.
    A recorded call then keeps its inputs alive, which would double the memory of `softmax`, for one.
    With "unrecorded", such a call is expanded instead."""
    compiles_gradient: ClassVar[bool] = False
    """Whether an eager call's gradient may run as a plan on large arrays. No attribute may be a size."""
    has_dynamic_shape: ClassVar[bool] = False
    """Whether a size of the results depends on values. `infer` then gives its upper bound."""
    in_mxnet: ClassVar[bool] = True
    """Whether MXNet has this operator. If not, users get no function for it and export uses `for_export`."""
    in_nd: ClassVar[bool] = True
    """Whether `nd` and `sym` have a function for it. The operators of MXNet's NumPy mode get none."""

    fields: ClassVar[tuple[str, ...]] = ()
    defaults: ClassVar[dict[str, Any]] = {}
    is_composite: ClassVar[bool] = False

    def __init_subclass__(
        cls, name: str | None = None, aliases: Sequence[str] = (), in_mxnet: bool = True
    ) -> None:
        # `dataclasses` would compile several functions per operator, which dominates import time.
        own = [field for field in inspect.get_annotations(cls) if not hasattr(Op, field)]
        cls.fields = tuple(dict.fromkeys([*cls.fields, *own]))
        cls.defaults = {field: getattr(cls, field) for field in cls.fields if hasattr(cls, field)}
        cls.defaults = {field: value for field, value in cls.defaults.items() if value is not REQUIRED}
        cls.is_composite = cls.expand is not Op.expand
        if name is not None:
            cls.name, cls.aliases, cls.in_mxnet = name, tuple(aliases), in_mxnet
            cls.in_nd = in_mxnet and not all(map(is_numpy_operator, (name, *aliases)))
            for spelling in name, *aliases:
                if REGISTRY.setdefault(spelling, cls) is not cls:
                    raise ValueError(f"Two operators are called {spelling}.")

    def __init__(self, *values: Any, **named: Any) -> None:
        given = self.defaults | dict(zip(self.fields, values, strict=False)) | named
        ordered = [given[field] for field in self.fields]
        # Floats compare by their text, which tells -0.0 from 0.0 and makes NaN equal itself.
        self.identity = (type(self), *[repr(value) if type(value) is float else value for value in ordered])
        self.__dict__.update(given)

    @classmethod
    def from_attributes(cls, given: Mapping[str, Any]) -> Self:
        """Build from a user's keywords or a graph file's strings, checking names and types."""
        if cls.in_mxnet and not cls.fields:
            # MXNet ignores whatever these get, and saves it in graphs. `np.round` passes its `decimals`.
            if given.get("decimals") not in (None, 0, "0"):
                raise ArgumentError(f"{cls.name} has no option 'decimals'. Scale the array before and after.")
            return cls()
        annotations, values = cls.annotations(), {}
        for field, value in given.items():
            if field not in annotations:
                raise ArgumentError(f"{cls.name} has no option {field!r}.{_suggest(field, cls.fields)}")
            # None asks for the default, unless it is a value of its own, as in `sort(axis=None)`.
            if (
                value is None
                and field in cls.defaults
                and type(None) not in typing.get_args(annotations[field])
            ):
                continue
            try:
                values[field] = attributes.coerce(value, annotations[field])
            except ValueError as wanted:
                raise ArgumentError(
                    f"{cls.name} expects {field} to be {wanted}, but got {value!r}."
                ) from None
        if missing := [field for field in cls.fields if field not in values and field not in cls.defaults]:
            raise ArgumentError(f"{cls.name} needs a value for {', '.join(missing)}.")
        return cls(**values)

    @classmethod
    @functools.cache
    def annotations(cls) -> dict[str, Any]:
        hints = typing.get_type_hints(cls)
        return {field: hints[field] for field in cls.fields}

    @property
    def attributes(self) -> dict[str, Any]:
        """The attributes that differ from their defaults."""
        values = {field: getattr(self, field) for field in self.fields}
        return {
            f: value
            for f, value in values.items()
            if f not in self.defaults or _differs(value, self.defaults[f])
        }

    def input_names(self) -> tuple[str, ...]:
        """The inputs that these attributes call for."""
        return self.inputs

    def output_names(self) -> tuple[str, ...]:
        """One name per visible result. Several results come back as a list."""
        return ("output",)

    def infer(self, *inputs: Any, **_: Any) -> Any:
        """The `ArrayType` of the result (a list for several) from those of the inputs.

        Raises `ShapeError`, `DTypeError` or `ArgumentError` with a message that continues the
        operator's name: "expects ..., but got ...".
        """
        return dispatch.infer_by_expanding(self, inputs)

    def parameter_shapes(self, *inputs: Any, **_: Any) -> Mapping[str, Shape]:
        """Shapes of the weights, by input name. The first input's type is known; others may be None."""
        return {}

    def parameter_dtype(self, data: ArrayType) -> DType:
        """The element type of weights that declare none."""
        return data.dtype

    def forward(self, *arrays: Any, **_: Any) -> Any:
        """The reference: `forward(xp, *arrays)` computes the result with the array namespace `xp`.

        The caller casts the result, gives it the inferred shape, and copies it if it aliases an input.
        """
        raise NotImplementedError(f"{self.name} runs only as a kernel.")

    def backward(self, *operands: Any, **_: Any) -> Gradients:
        """`backward(grad, out, *inputs)`, written with operators. The default is a gradient of zero.

        For several results, `grad` and `out` are lists, and an unused result's gradient is None.
        """
        return None

    def expand(self, *inputs: Any, **_: Any) -> Any:
        """The result, written with other operators and `core.effects`."""
        raise NotImplementedError

    def is_replayable(self) -> bool:
        """Whether `expand` does to arrays just what it does to symbols, so that a trace can stand for it."""
        return True

    def for_export(self, *inputs: Any, **_: Any) -> Any:
        """The result, written with operators that MXNet has. Types may be unknown."""
        return self.expand(*inputs)

    def view_offset(self, *inputs: Any, **_: Any) -> int | None:
        """If the result is a contiguous run of the first input's elements, the index where it starts."""
        return None

    def before_permuting(self, axes: Shape) -> "Op | None":
        """An operator that, followed by a permutation to `axes`, equals this one on permuted inputs."""
        return None

    def widened(self, dtype: DType) -> "Op | None":
        """What to run on float32 copies of inputs of the 16-bit `dtype`. None if it needs the originals."""
        return self

    def check_input_count(self, count: int) -> None:
        names = self.input_names()
        if count != len(names) and not (names and names[-1][0] == "*" and count >= len(names)):
            raise ArgumentError(f"{self.name} expects the inputs ({', '.join(names)}), but got {count}.")

    def result_types(self, inputs: Sequence[ArrayType]) -> tuple[ArrayType, ...]:
        """`infer`, always as a tuple, with errors that name the operator."""
        self.check_input_count(len(inputs))
        try:
            types = self.infer(*inputs)
        except (ShapeError, DTypeError, ArgumentError) as error:
            joint = " " if str(error)[:1].islower() else ": "
            raise type(error)(f"{self.name}{joint}{error}") from None
        return (types,) if isinstance(types, ArrayType) else tuple(types)

    def __call__(self, *inputs: Any) -> Any:
        return dispatch.apply(self, inputs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Op) and self.identity == other.identity

    def __hash__(self) -> int:
        return hash(self.identity)

    def __reduce__(self) -> tuple[Any, ...]:
        # By name, because factories make classes that pickle cannot find.
        return _rebuild, (self.name, [getattr(self, field) for field in self.fields])

    def deconstruct(self) -> tuple[type[Self], list[Any]]:
        """For `sizes.Template`."""
        return type(self), [getattr(self, field) for field in self.fields]

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{field}={value!r}' for field, value in self.attributes.items())})"


def _rebuild(name: str, values: Sequence[Any]) -> Op:
    return operator_class(name)(*values)  # type: ignore[misc]


def is_numpy_operator(name: str) -> bool:
    return name.startswith(("_np_", "_npi_", "_npx_"))


def operator_class(name: str) -> type[Op] | None:
    """The operator that a file calls `name`. Most of those of NumPy mode lie above, and load on demand."""
    if is_numpy_operator(name):
        importlib.import_module("gluonlike.npx.graph_operators")
    return REGISTRY.get(name)


def numpy_operator(name: str, **attributes: Any) -> Op:
    """For `for_export`: an operator of MXNet's NumPy mode."""
    operator_class(name)
    return REGISTRY[name].from_attributes(attributes)


def _differs(value: Any, default: Any) -> bool:
    # NumPy takes None for float64 when it compares dtypes.
    return (value is None) != (default is None) or bool(value != default)


def _suggest(word: str, known: Sequence[str]) -> str:
    if close := difflib.get_close_matches(word, known, n=1):
        return f" Did you mean {close[0]!r}?"
    return f" It has {', '.join(known)}." if known else ""
