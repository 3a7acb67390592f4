"""Graph construction from free symbols (those outside a trace, without shapes), and attribute scopes."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from gluonlike.core.graph import Node, Value, ancestors
from gluonlike.core.naming import operator_annotations, scoped
from gluonlike.core.op import Op
from gluonlike.core.trace import Symbolic, automatic_name
from gluonlike.errors import ArgumentError, TraceError
from gluonlike.formats.symbol_json.variables import HINT_KEYS, annotation_key, implicit_variable


def take_annotations(op_class: type[Op], named: dict[str, Any]) -> dict[str, str]:
    """Remove `attr`, `lr_mult`, `__layout__` and their like from a call's keywords, and return them."""
    if named.keys() <= {*op_class.fields}:
        return {}
    # Unlike a variable, an operator takes any value: GluonCV passes initializers.
    annotations = as_annotations({key: str(value) for key, value in (named.pop("attr", None) or {}).items()})
    for key in [key for key in named if key in HINT_KEYS or key[:2] == "__"]:
        if key not in op_class.fields and (value := named.pop(key)) is not None:
            annotations[annotation_key(key)] = str(value)
    return require_hidden(annotations, op_class.name)


def require_hidden(annotations: dict[str, str], user: str = "An operator") -> dict[str, str]:
    for key in annotations:
        if not key.startswith("__"):  # A file could not tell it from an option of the operator.
            raise ArgumentError(f"{user} got the attribute {key!r}. Spell it '__{key}__'.")
    return annotations


def as_annotations(attr: Mapping[str, str] | None) -> dict[str, str]:
    for key, value in (attr or {}).items():
        if not isinstance(key, str) or not isinstance(value, str):
            raise ArgumentError(f"attr maps strings to strings, but got {key!r}: {value!r}.")
    return {annotation_key(key): value for key, value in (attr or {}).items()}


def compose(op: Op, inputs: Sequence[Any], symbol_class: Any, name: str, annotations: dict[str, str]) -> Any:
    """One symbol for all the results of `op`. Each absent input becomes a new variable."""
    op.check_input_count(len(inputs))
    name, values, annotations = automatic_name(op, name), [], operator_annotations() | annotations
    for index, operand in enumerate(inputs):
        if operand is None:
            values.append(Value(implicit_variable(op, name, op.input_names()[index], annotations)))
        elif isinstance(operand, Symbolic):
            values.append(operand._value)
        else:
            raise TraceError(f"{op.name} got both symbols and arrays. Use sym.var() for the arrays.")
    return symbol_class.from_values(Node(op, values, name, annotations=annotations).outputs)


def substitute(outputs: Sequence[Value], replacements: Mapping[str, Value]) -> list[Value]:
    """A copy of the graph in which the named variables give way to other values."""
    copies: dict[Value, Value] = {}
    for node in sorted(ancestors(value.node for value in outputs), key=lambda node: node.serial):
        if node.op is None:
            copies[Value(node)] = replacements.get(node.name, Value(node))
        else:
            inputs = [copies[value] for value in node.inputs]
            copy = Node(node.op, inputs, node.name, annotations=dict(node.annotations))
            copies.update(zip(node.outputs, copy.outputs, strict=False))
    return [copies[value] for value in outputs]


class AttrScope:
    """Gives its keywords, such as `lr_mult="0.1"`, to each symbol made inside it, unless that has its own.

    Scopes nest, and the inner one wins. A key that is neither one of MXNet's hints nor spelled `__key__`
    goes to variables only, because a file could not tell it from an operator's option.
    """

    def __init__(self, **kwargs: str) -> None:
        self._annotations = as_annotations(kwargs)
        self._attr = kwargs

    def get(self, attr: Mapping[str, str] | None) -> dict[str, str]:
        """This scope's attributes, overridden by `attr`."""
        return {**self._attr, **(attr or {})}

    def __enter__(self) -> Self:
        scoped.annotations.append(scoped.annotations[-1] | self._annotations)
        return self

    def __exit__(self, *exception: object) -> None:
        scoped.annotations.pop()
