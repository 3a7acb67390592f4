"""`mx.io`: the iterators of MXNet's Module API. New code is better served by `DataLoader`."""

from gluonlike.compat.io.arrays import NDArrayIter
from gluonlike.compat.io.base import DataBatch, DataDesc, DataIter
from gluonlike.compat.io.detection_records import ImageDetRecordIter
from gluonlike.compat.io.image_records import ImageRecordIter, ImageRecordUInt8Iter
from gluonlike.compat.io.libsvm import LibSVMIter
from gluonlike.compat.io.mnist import MNISTIter
from gluonlike.compat.io.tables import CSVIter
from gluonlike.compat.io.wrappers import PrefetchingIter, ResizeIter
from gluonlike.support.aliases import alias_submodules as _alias_submodules

__all__ = [
    "CSVIter",
    "DataBatch",
    "DataDesc",
    "DataIter",
    "ImageDetRecordIter",
    "ImageRecordIter",
    "ImageRecordUInt8Iter",
    "LibSVMIter",
    "MNISTIter",
    "NDArrayIter",
    "PrefetchingIter",
    "ResizeIter",
]

_alias_submodules(__name__, "io")
