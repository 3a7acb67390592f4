"""Control flow for `nd.contrib` and `sym.contrib`: `foreach`, `while_loop` and `cond`."""

import functools
import numbers
from collections.abc import Callable, Sequence
from typing import Any

from gluonlike.compiler.control_flow import checks
from gluonlike.compiler.control_flow.closure import Closure, is_symbolic, known_types
from gluonlike.compiler.control_flow.operators import Cond, Foreach, WhileLoop, row_of, stack_rows
from gluonlike.core import dispatch, rng
from gluonlike.core.naming import Hint
from gluonlike.core.numpy_mode import nd_code, users_code
from gluonlike.core.operand import Operand
from gluonlike.core.trace import Trace
from gluonlike.core.tree import Structure, flatten, unflatten
from gluonlike.core.types import ArrayType
from gluonlike.errors import ArgumentError
from gluonlike.ops.primitives import filled
from gluonlike.ops.tensor.creation import Full
from gluonlike.symbolic.symbol import Symbol


@nd_code
def foreach(body: Callable[..., Any], data: Any, init_states: Any, name: str = "foreach") -> tuple[Any, Any]:
    """Run `outputs, states = body(data[t], states)` along the first axis of `data`.

    Returns the outputs, stacked on a new first axis, and the last states. The data, the states and the
    outputs are each an array or nested lists of arrays. States keep their shapes and element types.
    """
    sequences, data_form = _flattened(data, "The data of foreach")
    states, state_form = _flattened(init_states, "The states of foreach")
    if not sequences:
        raise ArgumentError("foreach needs at least one array of data.")
    sliced = len(sequences)
    step = _Step(
        lambda *arrays: users_code(body)(
            unflatten(arrays[:sliced], data_form), unflatten(arrays[sliced:], state_form)
        ),
        state_form,
        len(states),
    )
    if is_symbolic([*sequences, *states]):
        closure = Closure(sequences[0])
        rows = [type and checks.row_type(type) for type in known_types(sequences)]
        closure.add(step, [*rows, *known_types(states)], repeats=True)
        make = functools.partial(Foreach, sliced=sliced, carried=len(states))
        return step.arranged(closure.apply(make, [*sequences, *states], Hint(name)))

    length = checks.common_length([sequence.type for sequence in sequences])
    for time in range(length):
        states = step.run([row_of(sequence, time) for sequence in sequences], states)
    rows = [checks.row_type(sequence.type) for sequence in sequences]
    return step.arranged([*step.stacked(length, sequences[0], [*rows, *known_types(states)]), *states])


@nd_code
def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: int | None = None,
    name: str = "while_loop",
) -> tuple[Any, Any]:
    """Run `outputs, loop_vars = func(*loop_vars)` while `cond(*loop_vars)`, at most `max_iterations` times.

    Returns the outputs, stacked on a new first axis of `max_iterations` rows, and the last `loop_vars`.
    The rows of the steps that did not run are zeros. `loop_vars` keep their shapes and element types.
    """
    limit = _as_limit(max_iterations)
    states, form = _flattened(loop_vars, "The loop_vars of while_loop")
    if not states:
        raise ArgumentError("while_loop needs at least one array in loop_vars.")

    def test(*arrays: Any) -> Any:
        return users_code(cond)(*dispatch.as_list(unflatten(arrays, form)))

    step = _Step(
        lambda *arrays: users_code(func)(*dispatch.as_list(unflatten(arrays, form))), form, len(states)
    )
    if is_symbolic(states):
        closure = Closure(states[0])
        closure.add(lambda *arrays: [_as_flag(test(*arrays), arrays[0])], known_types(states))
        closure.add(step, known_types(states), repeats=True)
        make = functools.partial(WhileLoop, carried=len(states), max_iterations=limit)
        return step.arranged(closure.apply(make, states, Hint(name)))

    with rng.own_stream():
        while len(step.history) < limit and _holds(test(*states)):
            states = step.run([], states)
    return step.arranged([*step.stacked(limit, states[0], known_types(states)), *states])


@nd_code
def cond(pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any], name: str = "cond") -> Any:
    """`then_func()` if the one element of `pred` is not zero, and otherwise `else_func()`.

    Only that branch is computed and differentiated. Each returns an array or nested lists of arrays,
    and in a graph the two must agree in arrangement, shapes and element types.
    """
    forms: list[Structure] = []

    def run(branch: Callable[[], Any]) -> list[Any]:
        results, form = _flattened(users_code(branch)(), "The result of a branch of cond")
        forms.append(form)
        return results

    if not isinstance(pred, Operand):
        results = run(then_func if _holds(pred) else else_func)
    elif not is_symbolic([pred]):
        with rng.own_stream():
            results = run(then_func if _holds(pred) else else_func)
    else:
        closure = Closure(pred)
        closure.add(lambda: run(then_func), [])
        closure.add(lambda: run(else_func), [])
        if forms[0] != forms[1]:
            raise ArgumentError(f"then_func returns {forms[0]}, but else_func returns {forms[1]}.")
        results = closure.apply(Cond, [pred], Hint(name))
    return unflatten(results, forms[0])


class _Step:
    """The body of a loop, as a function from a flat list of arrays to its outputs and then its states."""

    def __init__(self, body: Callable[..., Any], state_form: Structure, carried: int) -> None:
        self._body, self._state_form, self._carried = body, state_form, carried
        self._output_form: Structure = None
        self.history: list[list[Any]] = []
        """The outputs of each step that has run."""

    def __call__(self, *arrays: Any) -> list[Any]:
        result = self._body(*arrays)
        if not isinstance(result, list | tuple) or len(result) != 2:
            raise ArgumentError(f"The body of a loop must return (outputs, states), but returned {result!r}.")
        outputs, form = _flattened([] if result[0] is None else result[0], "The outputs of a loop's body")
        states, _ = _flattened(result[1], "The states of a loop's body")
        if len(states) != self._carried:
            raise ArgumentError(f"The body of a loop got {self._carried} states, but returned {len(states)}.")
        if self._output_form not in (None, form):
            raise ArgumentError(f"The body of a loop returned first {self._output_form}, and then {form}.")
        self._output_form = form
        return [*outputs, *states]

    def run(self, rows: Sequence[Any], states: Sequence[Any]) -> list[Any]:
        """Take a step on arrays, and return the new states."""
        outputs, new_states = self._divided(self(*rows, *states))
        checks.require_steady_states(_types(states), _types(new_states))
        self.history.append(outputs)
        checks.require_same("output", _types(self.history[0]), "at first", _types(outputs), "at a later step")
        return new_states

    def stacked(self, length: int, like: Any, argument_types: Sequence[ArrayType | None]) -> list[Any]:
        """The outputs so far, with rows of zeros up to `length`."""
        if self.history:
            return [stack_rows(rows, length) for rows in zip(*self.history, strict=True)]
        return [
            filled(like, 0, checks.stacked_type(row, length)) for row in self._rehearse(like, argument_types)
        ]

    def arranged(self, results: Sequence[Any]) -> tuple[Any, Any]:
        outputs, states = self._divided(results)
        return unflatten(outputs, self._output_form), unflatten(states, self._state_form)

    def _divided(self, results: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        count = len(results) - self._carried
        return list(results[:count]), list(results[count:])

    def _rehearse(self, like: Any, argument_types: Sequence[ArrayType | None]) -> list[ArrayType]:
        """The types of the outputs of a body that never ran."""
        try:
            with Trace(like.context, Symbol) as trace:
                outputs, _ = self._divided(self(*(trace.variable("", type) for type in argument_types)))
                return _types(outputs)
        except Exception:  # A body for arrays need not work on symbols. As in MXNet, it has no outputs then.
            self._output_form = []
            return []


def _types(arrays: Sequence[Any]) -> list[ArrayType]:
    return [array.type for array in arrays]


def _holds(condition: Any) -> bool:
    if isinstance(condition, Operand):
        checks.require_flag(condition.type)
    elif condition is None or isinstance(condition, list | tuple | str) or callable(condition):
        raise ArgumentError(
            f"A condition must be an array of one element or a number, but got {condition!r}."
        )
    return bool(condition)


def _as_flag(condition: Any, like: Any) -> Any:
    if isinstance(condition, Operand):
        return condition
    return dispatch.create_like(Full(shape=(1,), value=float(_holds(condition))), like)


def _as_limit(max_iterations: Any) -> int:
    limit = max_iterations.asscalar() if isinstance(max_iterations, Operand) else max_iterations  # type: ignore[attr-defined]
    if not isinstance(limit, numbers.Real) or not float(limit).is_integer() or limit < 0:
        raise ArgumentError(
            f"while_loop needs max_iterations, a whole number that is not negative, but got {limit!r}."
        )
    return int(float(limit))


def _flattened(nested: Any, what: str) -> tuple[list[Any], Structure]:
    def mark(leaf: Any) -> str:
        if not isinstance(leaf, Operand):
            raise ArgumentError(f"{what} must be an array or nested lists of arrays, but got {leaf!r}.")
        return "array"

    return flatten(nested, mark)
