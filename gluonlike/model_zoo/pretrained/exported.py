"""Loading an exported model together with its class names and preprocessing."""

import os

from gluonlike import nn, sym
from gluonlike.errors import FormatError
from gluonlike.formats.model_files import arrays_path, graph_path, last_epoch
from gluonlike.model_zoo.pretrained.description import describe
from gluonlike.model_zoo.pretrained.meta import read_meta
from gluonlike.nn.parameter import Contexts
from gluonlike.nn.saved_arrays import read_named, strip_arg_aux
from gluonlike.support.files import StrPath


def load_exported(prefix: StrPath, ctx: Contexts = None, epoch: int | None = None) -> nn.SymbolBlock:
    """The model in the files of `export(prefix)` and `write_meta(prefix, ...)`. Its input must be `data`.

    `prefix` may also be the name of the `-symbol.json` file. `epoch` defaults to the highest one there is.
    """
    prefix = os.fspath(prefix).removesuffix(graph_path(""))
    labels = [name for name in sym.load(graph_path(prefix)).list_inputs() if name.endswith("_label")]
    classes, preprocess = read_meta(prefix)
    net = nn.SymbolBlock.imports(graph_path(prefix), "data")
    # A graph from Module ends in a loss head, which takes labels that its output does not depend on.
    for name in labels:
        net.params[name].initialize("zeros", ctx)
    weights = nn.ParameterDict()
    weights.update({name: parameter for name, parameter in net.params.items() if name not in labels})
    if epoch is None and (epoch := last_epoch(prefix)) is None:
        example = os.path.basename(arrays_path(prefix, 0))
        raise FormatError(f"'{graph_path(prefix)}' has no weights beside it, such as '{example}'.")
    path = arrays_path(prefix, epoch)
    # Exporting such a model again, as quantizing does, stores those labels too.
    arrays = {name: array for name, array in strip_arg_aux(read_named(path)).items() if name not in labels}
    weights.load_dict(arrays, ctx, filename=path, cast_dtype=True, dtype_source="saved")
    return describe(net, classes, preprocess)
