"""`model.FeedForward`, the oldest way to train a symbol, over a module."""

import itertools
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from gluonlike import nd, sym
from gluonlike.compat.callback import LogValidationMetricsCallback
from gluonlike.compat.io import NDArrayIter
from gluonlike.compat.model import load_checkpoint, save_checkpoint
from gluonlike.compat.module.base_module import DEFAULT_INITIALIZER, notify
from gluonlike.compat.module.bucketing_module import BucketingModule
from gluonlike.compat.module.module import Module
from gluonlike.errors import ArgumentError, MXNetError
from gluonlike.nn.parameter import Contexts, as_contexts
from gluonlike.support.files import StrPath
from gluonlike.training import metric

_LOG_VALIDATION = LogValidationMetricsCallback()


class FeedForward:
    """A symbol with its `arg_params` and `aux_params`. Further keywords are the optimizer's options.

    `symbol` may be a function from a batch's `bucket_key` to a symbol. Data is an iterator, or an array that
    is taken in batches of `numpy_batch_size`. With `epoch_size`, an epoch is that many batches.
    """

    def __init__(
        self,
        symbol: Any,
        ctx: Contexts = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = DEFAULT_INITIALIZER,
        numpy_batch_size: int = 128,
        arg_params: Mapping[str, nd.NDArray] | None = None,
        aux_params: Mapping[str, nd.NDArray] | None = None,
        allow_extra_params: bool = False,
        begin_epoch: int = 0,
        **kwargs: Any,
    ) -> None:
        if not callable(symbol):
            raise TypeError(f"FeedForward expects a symbol or a function, but got {type(symbol).__name__}.")
        if kwargs and not isinstance(optimizer, str):
            # MXNet drops them too, and its own examples pass both.
            logging.warning("The optimizer is an object, so it does not get %s.", ", ".join(kwargs))
        self.symbol: Any = symbol if isinstance(symbol, sym.Symbol) else None
        self.sym_gen = None if isinstance(symbol, sym.Symbol) else symbol
        self.ctx, self.numpy_batch_size = as_contexts(ctx), numpy_batch_size
        self.begin_epoch, self.num_epoch, self.epoch_size = begin_epoch, num_epoch, epoch_size
        self.optimizer, self.kwargs, self.initializer = optimizer, kwargs, initializer
        self.arg_params, self.aux_params, self.allow_extra_params = arg_params, aux_params, allow_extra_params
        self._predictor: tuple[Any, Any, Any] | None = None

    @classmethod
    def create(
        cls,
        symbol: Any,
        X: Any,
        y: Any = None,
        ctx: Contexts = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = DEFAULT_INITIALIZER,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Sequence[float] | None = None,
        eval_end_callback: Any = _LOG_VALIDATION,
        eval_batch_end_callback: Any = None,
        **kwargs: Any,
    ) -> Self:
        """A new model, after `fit`."""
        model = cls(symbol, ctx, num_epoch, epoch_size, optimizer, initializer, **kwargs)
        training = epoch_end_callback, batch_end_callback, kvstore, logger, work_load_list
        model.fit(X, y, eval_data, eval_metric, *training, None, eval_end_callback, eval_batch_end_callback)
        return model

    @classmethod
    def load(cls, prefix: StrPath, epoch: int, ctx: Contexts = None, **kwargs: Any) -> Self:
        """The model in a checkpoint, whose `fit` goes on from `epoch`. The keywords are the constructor's."""
        symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
        return cls(symbol, ctx, arg_params=arg_params, aux_params=aux_params, begin_epoch=epoch, **kwargs)

    def save(self, prefix: StrPath, epoch: int | None = None, remove_amp_cast: bool = True) -> None:
        """Write a checkpoint, by default for `num_epoch`."""
        if (epoch := self.num_epoch if epoch is None else epoch) is None:
            raise ArgumentError("save needs an epoch, because the model has no num_epoch.")
        save_checkpoint(prefix, epoch, self.symbol, *self._params(), remove_amp_cast)

    def fit(
        self,
        X: Any,
        y: Any = None,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Sequence[float] | None = None,
        monitor: Any = None,
        eval_end_callback: Any = _LOG_VALIDATION,
        eval_batch_end_callback: Any = None,
    ) -> None:
        """Train from `begin_epoch` up to `num_epoch`. Parameters that the model lacks are initialized.

        `eval_data` is an iterator or a pair of arrays. Unlike a module's, this loop counts batches from 1.
        """
        if self.num_epoch is None:
            raise ArgumentError("fit needs the model's num_epoch, the number of the epoch at which to stop.")
        train_data, logger = self._iterator(X, y, is_train=True), logger or logging
        if isinstance(eval_data, tuple | list):
            inputs, labels = eval_data
            eval_data = self._iterator(inputs, labels, is_train=False)
        eval_metric = metric.create(eval_metric)
        module = self._module(train_data, self.ctx, logger=logger, work_load_list=work_load_list)
        module.bind(train_data.provide_data, train_data.provide_label)
        module.init_params(
            self.initializer, self.arg_params, self.aux_params, True, True, self.allow_extra_params
        )
        module.init_optimizer(kvstore, self.optimizer, self.kwargs)
        if monitor is not None:
            module.install_monitor(monitor)
        self.symbol = module.symbol
        train_data.reset()
        endless = _endless(train_data)
        for epoch in range(self.begin_epoch, self.num_epoch):
            began = time.perf_counter()
            batches = itertools.islice(endless, self.epoch_size) if self.epoch_size else train_data
            module._train_epoch(epoch, batches, eval_metric, batch_end_callback, None, monitor, first=1)
            if not self.epoch_size:
                train_data.reset()
            logger.info("Epoch[%d] Time cost=%.3f", epoch, time.perf_counter() - began)
            self.arg_params, self.aux_params = module.get_params()
            notify(epoch_end_callback, epoch, self.symbol, self.arg_params, self.aux_params)
            if eval_data is not None:
                module.score(
                    eval_data, eval_metric, None, eval_batch_end_callback, eval_end_callback, epoch=epoch
                )
                eval_data.reset()

    def predict(
        self, X: Any, num_batch: int | None = None, return_data: bool = False, reset: bool = True
    ) -> Any:
        """The outputs as NumPy arrays, in a list if several. `return_data` adds the data and the labels."""
        batches, collected = self._iterator(X, None, is_train=False), []
        for outputs, _, batch in self._predicting(batches).iter_predict(batches, num_batch, reset):
            given = [batch.data, batch.label or []] if return_data else []
            given = [[array[: len(array) - (batch.pad or 0)] for array in arrays] for arrays in given]
            collected.append([[array.asnumpy() for array in arrays] for arrays in (outputs, *given)])
        if not collected:
            raise ArgumentError("predict got no batches. If the iterator is used up, pass reset=True.")
        joined = [list(map(np.concatenate, zip(*kind, strict=True))) for kind in zip(*collected, strict=True)]
        results = tuple(arrays[0] if len(arrays) == 1 else arrays for arrays in joined)
        return results if return_data else results[0]

    def score(
        self,
        X: Any,
        eval_metric: Any = "acc",
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        reset: bool = True,
    ) -> Any:
        """The metric's value over an iterator that has labels."""
        if isinstance(X, np.ndarray | nd.NDArray):
            raise ArgumentError("score needs labels. Pass io.NDArrayIter(X, y, batch_size).")
        eval_metric = metric.create(eval_metric)
        self._predicting(X).score(X, eval_metric, num_batch, batch_end_callback, reset=reset)
        return eval_metric.get()[1]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_predictor": None}

    def _iterator(self, X: Any, y: Any, is_train: bool) -> Any:
        if not isinstance(X, np.ndarray | nd.NDArray):
            if y is not None or not hasattr(X, "provide_data"):
                raise ArgumentError(
                    f"Pass arrays as X and y, or an iterator alone, but X is {type(X).__name__}."
                )
            return X
        if y is None and is_train:
            raise ArgumentError("fit needs the labels y, because X is an array.")
        y = np.zeros(len(X)) if y is None else y if isinstance(y, nd.NDArray) else np.asarray(y)
        y = y.reshape(-1) if y.shape[1:] == (1,) else y
        ending = "roll_over" if is_train else "pad"
        return NDArrayIter(X, y, min(len(X), self.numpy_batch_size), is_train, ending)

    def _module(self, batches: Any, contexts: Contexts, **options: Any) -> Any:
        data, labels = (
            [each[0] for each in given or ()] for given in (batches.provide_data, batches.provide_label)
        )
        if (sym_gen := self.sym_gen) is None or not hasattr(batches, "default_bucket_key"):
            return Module(self.symbol, data, labels, context=contexts, **options)
        return BucketingModule(
            lambda key: (sym_gen(key), data, labels), batches.default_bucket_key, context=contexts, **options
        )

    def _params(self) -> tuple[Mapping[str, nd.NDArray], Mapping[str, nd.NDArray]]:
        if self.arg_params is None:
            raise MXNetError("The model has no parameters yet. Call fit(), or pass arg_params.")
        return self.arg_params, self.aux_params or {}

    def _predicting(self, batches: Any) -> Any:
        """A module that holds the parameters. It is kept while they and the inputs' names stay the same."""
        arg_params, aux_params = self._params()
        arrays = [*arg_params.items(), *aux_params.items()]
        inputs = [*batches.provide_data, *(batches.provide_label or ())]
        key = id(self.symbol), self.ctx[0], repr(inputs), [(n, id(x), x._storage.version) for n, x in arrays]
        if self._predictor is None or self._predictor[0] != key:
            module = self._module(batches, self.ctx[0])
            module.bind(batches.provide_data, None, for_training=False)
            module.set_params(arg_params, aux_params, allow_extra=self.allow_extra_params)
            self._predictor = key, module, (self.symbol, arrays)  # Holding them keeps their ids theirs.
        return self._predictor[1]


def _endless(batches: Any) -> Iterator[Any]:
    """The batches of pass after pass, until one has none."""
    has_any = True
    while has_any:
        has_any = False
        for batch in batches:
            has_any = True
            yield batch
        batches.reset()
