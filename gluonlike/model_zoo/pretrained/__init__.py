"""What pretrained image models share.

Such a model is a block with two more attributes: `classes`, the names of its classes, and `preprocess`, a
`Preprocessing` that turns an image into its input. `describe` sets them. `write_meta` and `load_exported`
carry them through an export. `store_file` and `converted_file` get the weights.
"""

from gluonlike.model_zoo.pretrained.description import describe, imagenet_classes
from gluonlike.model_zoo.pretrained.exported import load_exported
from gluonlike.model_zoo.pretrained.files import converted_file, store_file
from gluonlike.model_zoo.pretrained.meta import read_meta, write_meta
from gluonlike.model_zoo.pretrained.preprocessing import Preprocessing

__all__ = [
    "Preprocessing",
    "converted_file",
    "describe",
    "imagenet_classes",
    "load_exported",
    "read_meta",
    "store_file",
    "write_meta",
]
