"""A module with a graph for each kind of batch, such as each length of sequence."""

import logging
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from gluonlike import nd, sym
from gluonlike.compat import model
from gluonlike.compat.module.base_module import BaseModule
from gluonlike.compat.module.module import Module
from gluonlike.core.naming import NameManager
from gluonlike.errors import ArgumentError
from gluonlike.formats.model_files import graph_path, states_path
from gluonlike.nn.parameter import Contexts
from gluonlike.support.files import StrPath, save_together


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
        self._monitors: list[Any] = []
        self._loaded_symbols: dict[Hashable, sym.Symbol] = {}

    @classmethod
    def load(
        cls,
        prefix: StrPath,
        epoch: int,
        sym_gen: Any = None,
        default_bucket_key: Hashable = None,
        *,
        load_optimizer_states: bool = False,
        **kwargs: Any,
    ) -> Self:
        """What `save_checkpoint` wrote. `sym_gen` gives the inputs' names, and any other buckets."""
        stored: Any = nd.load(f"{os.fspath(prefix)}.buckets")
        keys = [tuple(key) if isinstance(key, list) else key for key in stored[0].asnumpy().tolist()]
        symbols = {key: sym.load(_graph_path(prefix, key)) for key in keys}
        module = cls.load_dict(
            symbols, sym_gen, default_bucket_key, *model.load_params(prefix, epoch), **kwargs
        )
        if load_optimizer_states:
            module._default._states_to_load = states_path(prefix, epoch)
        return module

    @classmethod
    def load_dict(
        cls,
        sym_dict: Mapping[Hashable, sym.Symbol] | None = None,
        sym_gen: Any = None,
        default_bucket_key: Hashable = None,
        arg_params: Mapping[str, nd.NDArray] | None = None,
        aux_params: Mapping[str, nd.NDArray] | None = None,
        **kwargs: Any,
    ) -> Self:
        """A module with these parameters, and for the buckets in `sym_dict` these graphs."""
        if sym_gen is None:
            raise ArgumentError("Loading a BucketingModule needs its sym_gen, which names the inputs.")
        symbols = dict(sym_dict or {})

        def loaded_or_new(bucket_key: Hashable) -> tuple[Any, Any, Any]:
            symbol, data_names, label_names = sym_gen(bucket_key)
            return symbols.get(bucket_key, symbol), data_names, label_names

        module = cls(loaded_or_new, default_bucket_key, **kwargs)
        module._loaded_symbols = symbols
        module.set_params(arg_params, aux_params)
        return module

    def save_checkpoint(
        self,
        prefix: StrPath,
        epoch: int,
        remove_amp_cast: bool = False,
        *,
        save_optimizer_states: bool = False,
    ) -> None:
        """Write `prefix-0003.params` for epoch 3, `prefix.buckets`, and a graph for each bucket.

        That is `prefix-KEY-symbol.json`. Keys must be integers, or tuples of them.
        """
        symbols = self._loaded_symbols | {key: module.symbol for key, module in self._buckets.items()}
        is_regular = len({np.shape(np.asarray(key, object)) for key in symbols}) == 1
        if not is_regular or (keys := np.array(list(symbols))).dtype.kind not in "iu":
            raise ArgumentError(
                f"A checkpoint needs bucket keys that are integers or equally long tuples of them, but got "
                f"{list(symbols)}. To save the parameters alone, call save_params()."
            )
        with save_together():
            model.save_checkpoint(prefix, epoch, None, *self.get_params())
            for key, symbol in symbols.items():
                symbol.save(_graph_path(prefix, key), remove_amp_cast)
            nd.save(f"{os.fspath(prefix)}.buckets", nd.array(keys, dtype="int32"))
            if save_optimizer_states:
                self._default.save_optimizer_states(states_path(prefix, epoch))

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
            for monitor in self._monitors:
                module.install_monitor(monitor)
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
        self._current._update_with(self._default._trainer_or_raise())

    def install_monitor(self, mon: Any) -> None:
        """Have a `Monitor` watch every bucket, the later ones too."""
        for module in self._buckets.values():
            module.install_monitor(mon)
        self._monitors.append(mon)

    @property
    def _curr_module(self) -> Module:
        """Programs reach in here for its `_exec_group`."""
        return self._current

    def _new_module(self, bucket_key: Hashable) -> Module:
        with NameManager():  # So that a layer without a name gets the same one in every bucket.
            symbol, data_names, label_names = self._sym_gen(bucket_key)
        return Module(symbol, data_names, label_names, *self._options)


def _graph_path(prefix: StrPath, bucket_key: Hashable) -> str:
    key = tuple(map(int, bucket_key)) if isinstance(bucket_key, tuple) else bucket_key
    return graph_path(f"{os.fspath(prefix)}-{key}")
