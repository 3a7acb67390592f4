"""The loops of training, scoring and prediction, for any kind of module."""

import itertools
import logging
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.compat.io import DataBatch
from gluonlike.compat.model import BatchEndParam, read_by_kind
from gluonlike.core.dispatch import as_list
from gluonlike.errors import ArgumentError
from gluonlike.formats.model_files import with_kinds
from gluonlike.nn.initializer import Uniform
from gluonlike.support.files import StrPath
from gluonlike.training import metric
from gluonlike.training.kvstore.store import KVStore, as_store

DEFAULT_INITIALIZER = Uniform(0.01)
DEFAULT_OPTIMIZER_PARAMS = (("learning_rate", 0.01),)


class BaseModule:
    """A subclass defines the methods that are only declared here, and gets `fit`, `score` and `predict`."""

    bind: Any
    init_params: Any
    get_params: Any
    init_optimizer: Any
    forward: Any
    backward: Any
    update: Any
    get_outputs: Any
    update_metric: Any
    install_monitor: Any

    def __init__(self, logger: Any = logging) -> None:
        self.logger = logger
        self.binded = self.for_training = self.inputs_need_grad = False
        self.params_initialized = self.optimizer_initialized = False
        self._symbol: Any = None

    @property
    def symbol(self) -> Any:
        return self._symbol

    def fit(
        self,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Mapping[str, nd.NDArray] | None = None,
        aux_params: Mapping[str, nd.NDArray] | None = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: int | None = None,
        validation_metric: Any = None,
        monitor: Any = None,
        sparse_row_id_fn: Any = None,
    ) -> None:
        """Bind, initialize what is not yet initialized, and train from `begin_epoch` up to `num_epoch`.

        Each callback may be a list. `epoch_end_callback` gets `(epoch, symbol, arg_params, aux_params)`, and
        the others a `BatchEndParam`.
        """
        if num_epoch is None:
            raise ArgumentError("fit needs num_epoch, the number of the epoch at which to stop.")
        eval_metric = metric.create(eval_metric)
        validation_metric = eval_metric if validation_metric is None else metric.create(validation_metric)
        self.bind(
            train_data.provide_data, train_data.provide_label, for_training=True, force_rebind=force_rebind
        )
        if monitor is not None:
            self.install_monitor(monitor)
        self.init_params(
            initializer=initializer,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
        )
        store = as_store(kvstore or "local")
        self.init_optimizer(kvstore=store, optimizer=optimizer, optimizer_params=optimizer_params)
        is_pooled = isinstance(store, KVStore) and store.num_workers > 1
        log = self.logger.info if store.rank == 0 else self.logger.debug

        for epoch in range(begin_epoch, num_epoch):
            began = time.perf_counter()
            self._train_epoch(epoch, train_data, eval_metric, batch_end_callback, sparse_row_id_fn, monitor)
            train_metric = eval_metric._for_log() if is_pooled else eval_metric
            for name, value in train_metric.get_global_name_value():
                log("Epoch[%d] Train-%s=%f", epoch, name, value)
            log("Epoch[%d] Time cost=%.3f", epoch, time.perf_counter() - began)
            arg_params, aux_params = self.get_params()
            self.set_params(arg_params, aux_params)  # Every device gets the mean of the running statistics.
            notify(epoch_end_callback, epoch, self.symbol, arg_params, aux_params)
            if eval_data is not None:
                callbacks = {
                    "batch_end_callback": eval_batch_end_callback,
                    "score_end_callback": eval_end_callback,
                }
                scores = self.score(eval_data, validation_metric, epoch=epoch, **callbacks)
                for name, value in validation_metric._for_log().get_name_value() if is_pooled else scores:
                    log("Epoch[%d] Validation-%s=%f", epoch, name, value)
            train_data.reset()

    def score(
        self,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        score_end_callback: Any = None,
        reset: bool = True,
        epoch: int = 0,
        sparse_row_id_fn: Any = None,
    ) -> list[tuple[str, Any]]:
        """The metric's names and values over the batches. As in MXNet, a padded batch counts in full."""
        eval_metric, count = metric.create(eval_metric), 0
        eval_metric.reset()
        for nbatch, eval_batch in self._predictions(eval_data, num_batch, reset, sparse_row_id_fn):
            self.update_metric(eval_metric, eval_batch.label)
            notify(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
            count += 1
        notify(score_end_callback, BatchEndParam(epoch, count, eval_metric, locals()))
        return list(eval_metric.get_name_value())

    def iter_predict(
        self, eval_data: Any, num_batch: int | None = None, reset: bool = True, sparse_row_id_fn: Any = None
    ) -> Iterator[tuple[list[nd.NDArray], int, Any]]:
        """For each batch: the outputs without the padding, the batch's number, and the batch."""
        for nbatch, batch in self._predictions(eval_data, num_batch, reset, sparse_row_id_fn):
            pad = getattr(batch, "pad", None) or 0
            yield [output[: output.shape[0] - pad] for output in self.get_outputs()], nbatch, batch

    def predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
        sparse_row_id_fn: Any = None,
    ) -> Any:
        """The outputs for an iterator, joined over the batches or else as a list per batch.

        A single output is not put in a list unless `always_output_list` is set. One array in place of the
        iterator is one batch, and gives the first output.
        """
        if isinstance(eval_data, nd.NDArray | np.ndarray):
            self.forward(DataBatch([nd.array(eval_data)]), is_train=False)
            return self.get_outputs() if always_output_list else self.get_outputs()[0]
        predictions = self.iter_predict(eval_data, num_batch, reset, sparse_row_id_fn)
        batches = [[output.copy() for output in outputs] for outputs, _, _ in predictions]
        if not merge_batches or not batches:
            return batches
        joined = [nd.concat(*parts, dim=0) for parts in zip(*batches, strict=True)]
        return joined[0] if len(joined) == 1 and not always_output_list else joined

    def forward_backward(self, data_batch: Any) -> None:
        """Compute the outputs in training mode, and then the gradients."""
        self.forward(data_batch, is_train=True)
        self.backward()

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Called before each batch. Parameters are whole on every device, so no rows need fetching."""

    def set_params(
        self,
        arg_params: Mapping[str, nd.NDArray] | None,
        aux_params: Mapping[str, nd.NDArray] | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Take these values, all of them or none. A missing parameter keeps its own, or is zero."""
        self.init_params(
            initializer=None,
            arg_params=arg_params or {},
            aux_params=aux_params or {},
            allow_missing=allow_missing,
            force_init=force_init,
            allow_extra=allow_extra,
        )

    def save_params(self, fname: StrPath) -> None:
        """Write the parameters to one file."""
        nd.save(fname, with_kinds(*self.get_params()))

    def load_params(self, fname: StrPath) -> None:
        """Read what `save_params` or a checkpoint holds."""
        self.set_params(*read_by_kind(fname))

    def _train_epoch(
        self,
        epoch: int,
        train_data: Any,
        eval_metric: Any,
        callbacks: Any,
        sparse_row_id_fn: Any,
        monitor: Any,
        first: int = 0,
    ) -> None:
        eval_metric.reset()
        nbatch = -1
        for nbatch, data_batch in enumerate(train_data, first):
            if monitor is not None:
                monitor.tic()
            self.prepare(data_batch, sparse_row_id_fn=sparse_row_id_fn)
            self.forward_backward(data_batch)
            self.update()
            self.update_metric(eval_metric, data_batch.label)
            if monitor is not None:
                monitor.toc_print()
            notify(callbacks, BatchEndParam(epoch, nbatch, eval_metric, locals()))
        if nbatch < 0:
            raise ArgumentError(f"train_data has no batches in epoch {epoch}. If it is used up, reset() it.")

    def _predictions(
        self, eval_data: Any, num_batch: int | None, reset: bool, sparse_row_id_fn: Any
    ) -> Iterator[tuple[int, Any]]:
        """Each batch with its number, once the outputs for it have been computed."""
        if reset:
            eval_data.reset()
        for nbatch, batch in enumerate(itertools.islice(eval_data, num_batch)):
            self.prepare(batch, sparse_row_id_fn=sparse_row_id_fn)
            self.forward(batch, is_train=False)
            yield nbatch, batch


def notify(callbacks: Any, *arguments: Any) -> None:
    """Call a callback, or each of a list."""
    for callback in () if callbacks is None else as_list(callbacks):
        callback(*arguments)
