"""DataLoader workers, which prefetch batches in other processes or threads."""

from gluonlike.data.workers.base import BatchFetcher
from gluonlike.data.workers.prefetching import Prefetcher
from gluonlike.data.workers.processes import ProcessWorker
from gluonlike.data.workers.threads import ThreadWorker
from gluonlike.errors import WorkerError, WorkerTimeout

__all__ = ["BatchFetcher", "Prefetcher", "ProcessWorker", "ThreadWorker", "WorkerError", "WorkerTimeout"]
