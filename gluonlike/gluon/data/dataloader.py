"""The names of `mxnet.gluon.data.dataloader`, with the private ones that GluonCV and GluonNLP import."""

from multiprocessing.reduction import ForkingPickler

from gluonlike.data.batchify import default_batchify_fn
from gluonlike.data.batchify import default_batchify_fn as default_mp_batchify_fn
from gluonlike.data.batchify import moved_to as _as_in_context
from gluonlike.data.loader import DataLoader
from gluonlike.data.workers.foreign_pool import PoolIterator as _MultiWorkerIter
from gluonlike.data.workers.foreign_pool import hold_dataset as _worker_initializer
from gluonlike.data.workers.foreign_pool import make_batch as _thread_worker_fn
from gluonlike.data.workers.foreign_pool import make_pickled_batch as _worker_fn

__all__ = [
    "DataLoader",
    "ForkingPickler",
    "_MultiWorkerIter",
    "_as_in_context",
    "_thread_worker_fn",
    "_worker_fn",
    "_worker_initializer",
    "default_batchify_fn",
    "default_mp_batchify_fn",
]
