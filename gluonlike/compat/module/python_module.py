"""Modules that compute in Python, as links of a `SequentialModule`."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from gluonlike import nd
from gluonlike.compat.model import Arrays
from gluonlike.compat.module.base_module import BaseModule
from gluonlike.errors import ArgumentError, AutogradError
from gluonlike.support.checks import as_strings


class PythonModule(BaseModule):
    """A module without parameters, unless a subclass overrides the methods for them.

    A subclass defines `_compute_output_shapes`, `forward`, `backward`, `get_outputs` and `get_input_grads`.
    """

    def __init__(
        self,
        data_names: Sequence[str],
        label_names: Sequence[str] | None,
        output_names: Sequence[str],
        logger: Any = logging,
    ) -> None:
        super().__init__(logger)
        self._data_names, self._label_names = as_strings(data_names), as_strings(label_names)
        self._output_names = as_strings(output_names)
        self._data_shapes: Any = None
        self._label_shapes: Any = None
        self._output_shapes: Any = None

    @property
    def data_names(self) -> list[str]:
        return self._data_names

    @property
    def output_names(self) -> list[str]:
        return self._output_names

    @property
    def data_shapes(self) -> Any:
        return self._data_shapes

    @property
    def label_shapes(self) -> Any:
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        return self._output_shapes

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: Any = "write",
    ) -> None:
        """Note the shapes of a batch, and work out those of the outputs."""
        if self.binded and not force_rebind:
            self.logger.warning(
                "The module is bound already, so bind() does nothing. Pass force_rebind=True."
            )
            return
        if grad_req != "write":
            raise ArgumentError(f"{type(self).__name__} takes only grad_req='write', but got {grad_req!r}.")
        if (names := [each[0] for each in data_shapes]) != self._data_names:
            raise ArgumentError(f"The module's data_names are {self._data_names}, but got data for {names}.")
        self._data_shapes, self._label_shapes = data_shapes, label_shapes
        self._output_shapes = self._compute_output_shapes()
        self.binded, self.for_training, self.inputs_need_grad = True, for_training, inputs_need_grad

    def init_params(self, *args: Any, **kwargs: Any) -> None:
        """There are no parameters to initialize."""
        self.params_initialized = True

    def get_params(self) -> tuple[Arrays, Arrays]:
        return {}, {}

    def init_optimizer(self, *args: Any, **kwargs: Any) -> None:
        """There are no parameters to optimize."""
        self.optimizer_initialized = True

    def update(self) -> None:
        """There are no parameters to update."""

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Add the latest outputs to a metric, if the module was bound with labels."""
        if pre_sliced:
            raise ArgumentError(f"{type(self).__name__} takes whole labels, not pre_sliced ones.")
        if self._label_shapes is not None:
            eval_metric.update(labels, self.get_outputs())

    def install_monitor(self, mon: Any) -> None:
        """There is no graph to watch."""

    def _compute_output_shapes(self) -> Any:
        """A name and a shape for each output, from `self._data_shapes` and `self._label_shapes`."""
        raise NotImplementedError(f"{type(self).__name__} must define _compute_output_shapes(self).")


class PythonLossModule(PythonModule):
    """Puts out its scores as they are. `grad_func(scores, labels)` gives their gradient."""

    def __init__(
        self,
        name: str = "pyloss",
        data_names: Sequence[str] = ("data",),
        label_names: Sequence[str] = ("softmax_label",),
        logger: Any = logging,
        grad_func: Callable[[Any, Any], Any] | None = None,
    ) -> None:
        super().__init__(data_names, label_names, [f"{name}_output"], logger)
        if len(self._data_names) != 1 or len(self._label_names) != 1:
            raise ArgumentError("PythonLossModule takes one name in data_names, and one in label_names.")
        self._name, self._grad_func = name, grad_func
        self._scores: Any = None
        self._labels: Any = None
        self._scores_grad: Any = None

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._scores, self._labels = data_batch.data[0], data_batch.label[0] if data_batch.label else None

    def backward(self, out_grads: Any = None) -> None:
        if out_grads is not None:
            raise ArgumentError("A PythonLossModule ends a model, so its backward() takes no out_grads.")
        if self._labels is None:
            raise AutogradError("The loss has no labels. Add it with take_labels=True, and call forward().")
        self._backward_impl()

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        return [self._scores if merge_multi_context else [self._scores]]

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        return [self._scores_grad if merge_multi_context else [self._scores_grad]]

    def _backward_impl(self) -> None:
        """Set `self._scores_grad` from `self._scores` and `self._labels`."""
        if self._grad_func is None:
            raise NotImplementedError(
                "PythonLossModule needs a grad_func, or a subclass with _backward_impl."
            )
        gradient = self._grad_func(self._scores, self._labels)
        self._scores_grad = nd.array(gradient, self._scores.context, self._scores.dtype)

    def _compute_output_shapes(self) -> Any:
        return [(self._output_names[0], self._data_shapes[0][1])]
