"""A `Trainer` that follows the conventions of a module's optimizer."""

import copy
import warnings
from collections.abc import Mapping
from typing import Any

from gluonlike import sym
from gluonlike.compat.module.network import Network
from gluonlike.support.files import StrPath
from gluonlike.training import Trainer
from gluonlike.training import optimizer as optimizers
from gluonlike.training.kvstore.exchange import share_weights
from gluonlike.training.kvstore.store import KVStore, as_store


def new_trainer(
    symbol: sym.Symbol,
    network: Network,
    batch_size: int,
    kvstore: Any,
    optimizer: Any,
    optimizer_params: Any,
    compression_params: Mapping[str, Any] | None,
) -> Trainer:
    """The trainer of `network`. `batch_size` is that of one rank."""
    store = as_store(kvstore or "local")
    batch_size *= store.num_workers
    names = dict(enumerate(network.arguments))
    if isinstance(optimizer, str):
        options = {"rescale_grad": 1 / batch_size} | dict(optimizer_params or ())
        optimizer = optimizers.create(optimizer, sym=symbol, param_idx2name=names, **options)
    elif optimizer.rescale_grad == 1 and batch_size > 1:
        warnings.warn(
            f"The optimizer has rescale_grad=1, so it sums over the batch of {batch_size}.", stacklevel=3
        )
    if not optimizer._symbol_attributes:  # It was made without `sym`. Factors of its own still win.
        optimizer._symbol_attributes = symbol.attr_dict()
        optimizer.lr_mult = optimizer._from_symbol("__lr_mult__") | optimizer.lr_mult
        optimizer.wd_mult = optimizer._from_symbol("__wd_mult__") | optimizer.wd_mult
    parameters = [network.parameters[name] for name in names.values()]
    trainer = Trainer(parameters, optimizer, kvstore=store, compression_params=compression_params)
    if isinstance(store, KVStore):  # The trainer shares only the arguments.
        states = [each for each in network.parameters.values() if each not in parameters]
        share_weights(store._group, states)
    # A module's lr_mult and wd_mult are the optimizer's, by name, and not the parameters'.
    optimizer.param_dict, optimizer.idx2name = {}, optimizer.idx2name or names
    return trainer


def resume(trainer: Trainer, path: StrPath) -> None:
    """As in MXNet, a run that resumes may have a new learning rate, schedule or batch size."""
    optimizer, scale = trainer.optimizer, trainer._scale
    progress = "num_update", "_index_update_count"
    options = {name: value for name, value in vars(optimizer).items() if name not in progress}
    optimizer.lr_scheduler = copy.copy(optimizer.lr_scheduler)
    try:
        trainer.load_states(path)
    finally:
        vars(optimizer).update(options)
        trainer._scale = scale
