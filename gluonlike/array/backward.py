"""Backpropagation over the tape. Nothing here recurses, so a recording may be any depth."""

import heapq
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from gluonlike.array.mutation import beside
from gluonlike.compiler.gradient_rules import compiled_pullback, is_worth_compiling
from gluonlike.compiler.in_place import copy_in_place
from gluonlike.core.anomaly import check_gradients, has_nan
from gluonlike.core.devices import activated
from gluonlike.core.dispatch import as_list
from gluonlike.core.numpy_mode import as_plain
from gluonlike.core.state import override, state
from gluonlike.core.tape import Entry, GradReq, Leaf, Link, OperatorEntry, link_of
from gluonlike.core.tensor import Tensor
from gluonlike.errors import AnomalyError, ArgumentError, AutogradError, DTypeError, ShapeError, TraceError
from gluonlike.ops.primitives import SliceGradient, filled, view
from gluonlike.ops.pullback import GradientSum, pullback
from gluonlike.ops.tensor.gather import RowGradient

Arrays = Tensor | Sequence[Tensor]
HeadGradients = Tensor | Sequence[Tensor | None] | None


class BackwardPass:
    """Gradients from `heads` down to `targets`, or to every leaf if there are none.

    If the caller is recording, the pass is recorded too, and can be differentiated in turn.
    """

    def __init__(self, heads: Sequence[Link], targets: Collection[Link] = ()) -> None:
        self._sums: dict[Link, GradientSum] = {}
        self.leaves: dict[Leaf, int] = {}
        """Every leaf below the heads, and how many edges lead to it."""
        self.written: set[Leaf] = set()
        """Those whose whole gradient has been computed straight into their `grad`."""
        self._heads = heads
        self._targets = targets
        self._dead_ends: set[Entry | Leaf] = set()
        self._entries = self._explore()
        if targets:
            self._find_dead_ends()
        self._queue: list[tuple[int, Entry]] = []
        self._queued: set[Entry] = set()
        self._is_checked = state.detects_anomalies or any(entry.origin for entry in self._entries)

    def run(self, head_grads: Sequence[Tensor], retain_graph: bool) -> None:
        for link, grad in zip(self._heads, head_grads, strict=True):
            self._send(link, grad)
        while self._queue:
            _, entry = heapq.heappop(self._queue)
            if self._is_checked:
                with override(detects_anomalies=False, origin=entry.origin):
                    self._visit(entry)
            else:
                self._visit(entry)
            if not retain_graph:
                entry.release()
        if not retain_graph:
            for entry in self._entries:
                entry.release()

    def take(self, link: Link) -> Any:
        """The gradient that has arrived at `link`, or None for zero. Only a target's can be taken twice."""
        arrived = self._sums.get(link) if link in self._targets else self._sums.pop(link, None)
        if arrived and isinstance(link, Leaf) and link.grad._is_sparse and not state.recording:
            total = _stored_like(link.grad, arrived)
        else:
            total = arrived and arrived.total()
        if self._is_checked and total is not None and has_nan(total):
            raise AnomalyError(
                f"The gradient of an array of shape {total.shape} has a NaN that no gradient rule made. "
                "Either a head gradient has one, or infinite gradients of opposite signs were added up."
            )
        return total

    def _explore(self) -> dict[Entry, set[int]]:
        """Every entry below the heads, with the positions of the inputs that matter."""
        entries: dict[Entry, set[int]] = {}
        leaves, reached = self.leaves, list(self._heads)
        begun = min([link[0].serial for link in self._heads if type(link) is tuple], default=0)
        for link in reached:
            if isinstance(link, Leaf):
                leaves[link] = leaves.get(link, 0) + 1
                continue
            entry, output = link
            if 0 < entry.released < begun:
                self._dead_ends.add(entry)  # A state carried over from an earlier batch is a constant.
                continue
            if entry.released:
                raise AutogradError(
                    "Part of this recording was freed by an earlier backward pass. "
                    "Pass retain_graph=True to that one, or call autograd.backward on all heads at once."
                )
            followed = entries.setdefault(entry, set())
            for position in entry.sources(output):
                if position not in followed:
                    followed.add(position)
                    if (parent := entry.parents[position]) is not None:
                        reached.append(parent)
        return entries

    def _find_dead_ends(self) -> None:
        self._dead_ends |= {leaf for leaf in self.leaves if leaf not in self._targets}
        for entry in sorted(self._entries, key=lambda entry: entry.serial):
            if not any(self._leads_on(entry.parents[position]) for position in self._entries[entry]):
                self._dead_ends.add(entry)

    def _leads_on(self, link: Link | None) -> bool:
        if link is None:
            return False
        return link in self._targets or (link if isinstance(link, Leaf) else link[0]) not in self._dead_ends

    def _send(self, link: Link, grad: Tensor) -> None:
        if link not in self._sums:
            type = link.grad.type if isinstance(link, Leaf) else link[0].output_types[link[1]]
            self._sums[link] = GradientSum(type.shape)
        self._sums[link].add(grad)
        if not isinstance(link, Leaf) and link[0] not in self._queued and link[0] not in self._dead_ends:
            self._queued.add(link[0])
            heapq.heappush(self._queue, (-link[0].serial, link[0]))

    def _visit(self, entry: Entry) -> None:
        grads = [self.take((entry, index)) for index in range(len(entry.output_types))]
        if state.recording and (outputs := entry.recompute()) is not None:
            # The new entries are the latest, so they are visited next and lead to the same parents.
            receivers = [link_of(output) for output in outputs]
        else:
            receivers = entry.parents
            arrived, grads = grads, self._pull_back(entry, grads)
            if self._is_checked:
                _check(entry, arrived, grads)
        for link, grad in zip(receivers, grads, strict=True):
            if link is not None and grad is not None and link not in self.written:
                self._send(link, grad)

    def _pull_back(self, entry: Entry, grads: Sequence[Any]) -> list[Any]:
        parents = entry.parents
        if self._dead_ends:
            wanted = list(map(self._leads_on, parents))
        else:
            wanted = [parent is not None for parent in parents]
        if not isinstance(entry, OperatorEntry):
            if followed := self._entries.get(entry):
                wanted = [needed and position in followed for position, needed in enumerate(wanted)]
            destinations = list(map(self._destination, parents))
            results = entry.pullback(grads, wanted, destinations)
        elif not self._is_checked and is_worth_compiling(entry, grads[0]):
            # Until the last entry, a rule may still fail, or read a `grad`.
            is_last = not self._queue and not any(isinstance(link, tuple) for link in parents)
            destinations = [self._destination(link) if is_last else None for link in parents]
            results = compiled_pullback(entry, grads[0], wanted, destinations)
        else:
            linked = state.recording
            return pullback(
                entry.op, grads, entry.restored_outputs(linked), entry.restored_inputs(linked), wanted
            )
        for link, destination, result in zip(parents, destinations, results, strict=True):
            if isinstance(link, Leaf) and destination is not None and result is destination:
                self.written.add(link)
        return results

    def _destination(self, link: Link | None) -> Tensor | None:
        """A leaf's own buffer, if one gradient will replace it and this pass cannot still need it."""
        if (
            self._targets
            or not isinstance(link, Leaf)
            or link.grad_req != "write"
            or self.leaves.get(link) != 1
        ):
            return None
        return None if link.grad._storage.saved or link.grad._is_sparse else link.grad


def _stored_like(buffer: Any, arrived: GradientSum) -> Any:
    """The total as a new sparse array. From rows alone, it is never dense on the way."""
    total = arrived.sparse_total() if buffer.stype == "row_sparse" else arrived.total()
    if isinstance(total, RowGradient):
        return buffer._from_gradient(total, buffer.shape[0])
    return buffer._converted(total)


def _check(entry: Entry, arrived: Sequence[Any], grads: Sequence[Any]) -> None:
    culprit = (entry.origin and entry.origin.operator) or entry.title()
    used = [grad for grad, parent in zip(grads, entry.parents, strict=True) if parent is not None]
    check_gradients(culprit, entry.origin, arrived, list(map(_numbers_in, used)))


def _numbers_in(grad: Any) -> Any:
    return (
        grad.piece
        if isinstance(grad, SliceGradient)
        else grad.values
        if isinstance(grad, RowGradient)
        else grad
    )


def backward(
    heads: Arrays, head_grads: HeadGradients = None, retain_graph: bool = False, train_mode: bool = True
) -> None:
    """Compute the gradient of the sum of `heads` into the `grad` of every variable they depend on.

    `head_grads` weighs the heads' elements. The recording is freed unless `retain_graph` is set.
    """
    with override(recording=False, training=train_mode):
        links, grads = seeded_heads(heads, head_grads)
        walk = BackwardPass(links)
        walk.run(grads, retain_graph)
        if len(walk.written) < len(walk.leaves):
            _deliver_all({leaf: walk.take(leaf) for leaf in walk.leaves if leaf not in walk.written})
        for leaf in walk.leaves:
            leaf.fresh = True


def require_array(value: object, role: str) -> None:
    if not isinstance(value, Tensor):
        kind = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
        raise ArgumentError(f"Expected an NDArray as {role}, but got {kind}. Convert it with nd.array().")


def required_link(array: Tensor, remedy: str) -> Link:
    if not isinstance(array, Tensor):
        kind = type(array).__name__
        if state.trace is not None:
            raise TraceError("Gradients cannot be taken inside a hybridized block. Take them outside it.")
        raise ArgumentError(f"Gradients are taken of arrays, but got {kind}.")
    if (link := link_of(array)) is not None:
        return link
    if array._on_tape._link is not None:
        raise AutogradError(
            "This recording was freed by an earlier backward pass. Pass it retain_graph=True."
        )
    raise AutogradError(f"An array of shape {array.shape} is not part of any recording. {remedy}")


def seeded_heads(heads: Arrays, head_grads: HeadGradients) -> tuple[list[Link], list[Tensor]]:
    arrays = as_list(heads)
    remedy = "Compute it inside `with autograd.record():`, from parameters or arrays with attach_grad()."
    links = [required_link(head, remedy) for head in arrays]
    weights = [None] * len(arrays) if head_grads is None else as_list(head_grads)
    if len(weights) != len(arrays):
        raise ArgumentError(f"Got {len(arrays)} heads but {len(weights)} head gradients.")
    return links, [_head_gradient(head, weight) for head, weight in zip(arrays, weights, strict=True)]


def _head_gradient(head: Tensor, weight: Any) -> Any:
    if weight is None and head._ctx.is_host and not head._is_sparse:  # Spares each step an operator.
        ones = np.empty(*head.type)
        ones.fill(1)
        return head._plain_class(ones, head._ctx, head.type)
    if weight is None:
        return filled(head, 1)
    require_array(weight, "a head gradient")
    if weight.size != head.size:
        raise ShapeError(f"A head of shape {head.shape} cannot take a gradient of shape {weight.shape}.")
    if weight.type.dtype != head.type.dtype:
        raise DTypeError(f"A head of {head.type.dtype} cannot take a gradient of {weight.type.dtype}.")
    weight = weight.tostype("default") if weight._is_sparse else weight
    weight._storage.saved = True  # It may be some variable's `grad`, which must then not be written early.
    return view(beside(as_plain(weight), head._ctx), head.shape)


def _deliver_all(totals: dict[Leaf, Any]) -> None:
    buffers = {leaf.grad._storage for leaf in totals}
    for leaf, total in totals.items():
        if total is not None and total is not leaf.grad and total._storage in buffers:
            totals[leaf] = total * 1  # It lies in a `grad` that is about to be written.
    for leaf, total in totals.items():
        _deliver(leaf, total)


def _deliver(leaf: Leaf, grad: Tensor | None) -> None:
    if grad is not None and leaf.grad._is_sparse:
        _deliver_sparse(leaf.grad, leaf.grad_req, grad)
        return
    grad = beside(grad, leaf.grad._ctx)
    if leaf.grad_req == "write" and grad is None:
        leaf.grad._write(0)
    elif leaf.grad_req == "write" and grad is not None and grad is not leaf.grad:
        copy_in_place(grad, leaf.grad)
    elif leaf.grad_req == "add" and grad is not None:
        with activated(leaf.grad._ctx):
            leaf.grad._array += grad._array
        leaf.grad._storage.mark_written()


def _deliver_sparse(buffer: Any, grad_req: GradReq, grad: Any) -> None:
    grad = grad.as_in_context(buffer.context)
    if grad_req != "null":
        buffer._replace(grad if grad_req == "write" else buffer + grad)
