"""A module with a graph for each kind of batch, such as each length of sequence."""

import logging
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from gluonlike.compat.module.base_module import BaseModule
from gluonlike.compat.module.module import Module
from gluonlike.errors import ArgumentError
from gluonlike.nn.parameter import Contexts


def _of_current(name: str) -> Any:
    return property(lambda self: getattr(self._current, name), doc=f"`Module.{name}` of the current bucket.")


def _on_current(name: str) -> Any:
    def method(self: "BucketingModule", *args: Any, **kwargs: Any) -> Any:
        return getattr(self._current, name)(*args, **kwargs)

    method.__name__, method.__doc__ = name, f"`Module.{name}` of the current bucket."
    return method


class BucketingModule(BaseModule):
    """Runs each batch through `sym_gen(batch.bucket_key)`: a symbol, its data names and its label names.

    All the graphs share the parameters and the optimizer of that for `default_bucket_key`.
    """

    def __init__(
        self,
        sym_gen: Callable[[Any], tuple[Any, Any, Any]],
        default_bucket_key: Hashable = None,
        logger: Any = logging,
        context: Contexts = None,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(logger)
        if default_bucket_key is None:
            raise ArgumentError(
                "BucketingModule needs a default_bucket_key, whose graph has every parameter."
            )
        self._sym_gen, self._default_bucket_key = sym_gen, default_bucket_key
        self._options = (
            logger,
            context,
            work_load_list,
            fixed_param_names,
            state_names,
            group2ctxs,
            compression_params,
        )
        self._default = self._current = self._new_module(default_bucket_key)
        self._buckets = {default_bucket_key: self._default}
        self._grad_req: Any = "write"

    symbol = _of_current("symbol")
    data_names = _of_current("data_names")
    output_names = _of_current("output_names")
    data_shapes = _of_current("data_shapes")
    label_shapes = _of_current("label_shapes")
    output_shapes = _of_current("output_shapes")
    backward = _on_current("backward")
    get_outputs = _on_current("get_outputs")
    get_input_grads = _on_current("get_input_grads")
    get_states = _on_current("get_states")
    set_states = _on_current("set_states")
    update_metric = _on_current("update_metric")

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: "BucketingModule | None" = None,
        grad_req: Any = "write",
    ) -> None:
        """`Module.bind` for the default bucket. The others are bound when a batch first needs them."""
        shared = shared_module._default if shared_module else None
        self._default.bind(
            data_shapes, label_shapes, for_training, inputs_need_grad, force_rebind, shared, grad_req
        )
        if force_rebind or not self.binded:
            self._current, self._buckets = self._default, {self._default_bucket_key: self._default}
            self.binded, self.for_training, self.inputs_need_grad = True, for_training, inputs_need_grad
            self.params_initialized, self._grad_req = self._default.params_initialized, grad_req

    def switch_bucket(self, bucket_key: Hashable, data_shapes: Any, label_shapes: Any = None) -> None:
        """Make a bucket the current one."""
        if bucket_key not in self._buckets:
            module, default = self._new_module(bucket_key), self._default
            default._bound()
            if own := sorted(module._network.parameters.keys() - default._network.parameters.keys()):
                raise ArgumentError(
                    f"Bucket {bucket_key!r} has {', '.join(own)}, which the default bucket lacks."
                )
            module.bind(
                data_shapes,
                label_shapes,
                self.for_training,
                self.inputs_need_grad,
                False,
                default,
                self._grad_req,
            )
            self._buckets[bucket_key] = module
        self._current = self._buckets[bucket_key]
        self._current.params_initialized = self.params_initialized

    def init_params(self, *args: Any, **kwargs: Any) -> None:
        """`Module.init_params`, for all buckets."""
        self._default.init_params(*args, **kwargs)
        self.params_initialized = True

    def get_params(self) -> Any:
        """`Module.get_params`, for all buckets."""
        return self._default.get_params()

    def init_optimizer(self, *args: Any, **kwargs: Any) -> None:
        """`Module.init_optimizer`, for all buckets."""
        self._default.init_optimizer(*args, **kwargs)
        self.optimizer_initialized = True

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """`Module.forward`, in the batch's bucket."""
        key = self._default_bucket_key if data_batch.bucket_key is None else data_batch.bucket_key
        self.switch_bucket(key, data_batch.provide_data, data_batch.provide_label)
        self._current.forward(data_batch, is_train)

    def update(self) -> None:
        """Update the parameters that the latest `backward` reached."""
        self._default.update()

    def _new_module(self, bucket_key: Hashable) -> Module:
        symbol, data_names, label_names = self._sym_gen(bucket_key)
        return Module(symbol, data_names, label_names, *self._options)
