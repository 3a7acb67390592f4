"""Record MXNet's public names, with their parameters and defaults, for scripts/write_coverage.py.

Run it with Python 3.11 in an environment of its own:

    pip install mxnet==1.9.1 numpy==1.23.5
    python scripts/record_api.py
"""

import ast
import importlib
import inspect
import json
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import mxnet as mx
import numpy as np

from tests.compat.api.signatures import RECORDING, constructor_parameters, member_parameters, parameters_of

NAMESPACES = [
    "gluon.nn", "gluon.rnn", "gluon.loss", "gluon.data", "gluon.data.vision",
    "gluon.data.vision.transforms", "optimizer", "initializer", "metric", "lr_scheduler", "ndarray",
    "ndarray.random", "ndarray.linalg", "ndarray.image", "ndarray.sparse", "ndarray.contrib", "symbol",
    "symbol.random", "symbol.linalg", "symbol.image", "symbol.sparse", "symbol.contrib", "gluon",
    "gluon.utils", "gluon.model_zoo.vision", "gluon.model_zoo.model_store", "gluon.contrib.nn",
    "gluon.contrib.cnn", "gluon.contrib.rnn", "gluon.contrib.data", "gluon.contrib.estimator", "autograd",
    "random", "context", "image", "io", "recordio", "module", "model", "callback", "executor", "operator",
    "registry", "kvstore", "profiler", "visualization", "test_utils", "contrib.amp", "contrib.quantization",
    "numpy", "numpy.linalg", "numpy.random", "numpy_extension", "numpy_extension.random",
]  # fmt: skip

OPERATOR_PREFIXES = {
    "numpy_extension": "_npx_",
    "random": "_random_",
    "linalg": "_linalg_",
    "image": "_image_",
    "contrib": "_contrib_",
}
OPERATORS = set(mx.operator.get_all_registered_operators())

Parameters = list[list[Any]]


def public_names(module: ModuleType) -> list[str]:
    """Its functions and classes, without those that it only imports for its own use."""
    exported = getattr(module, "__all__", ())
    return [
        name
        for name, value in sorted(vars(module).items())
        if not name.startswith("_")
        and (inspect.isclass(value) or inspect.isroutine(value))
        and (name in exported or f"{value.__module__}.".startswith(f"{module.__name__}."))
    ]


def operator_behind(function: Any, namespace: str) -> str | None:
    """The operator that MXNet generated `function` from, if it did."""
    if (
        not namespace.startswith(("ndarray", "symbol", "numpy_extension"))
        or function.__code__.co_filename != "<string>"
    ):
        return None
    name = function.__name__
    prefix = OPERATOR_PREFIXES.get(namespace.rpartition(".")[2], "")
    return next((each for each in (prefix + name, name, f"_sparse_{name}") if each in OPERATORS), None)


def with_operator_defaults(parameters: Parameters, operator: str) -> Parameters:
    """A generated function shows no defaults: they are in the operator's table."""
    table = mx.operator.get_operator_arguments(operator)
    types = dict(zip(table.names, table.types, strict=True))
    if parameters[0][0].startswith("*"):  # Its options are among its `**kwargs`.
        options = [name for name in table.names if not types[name].startswith(("NDArray", "Symbol"))]
        parameters = [parameters[0], *([name] for name in options if name != "num_args")]
    listed = []
    for name, *default in parameters:
        if "default=" in types.get(name, ""):
            listed.append([name, default_in(types[name])])
        elif name != "**kwargs":
            listed.append([name] if name in types else [name, *default])
    return listed


def default_in(type_text: str) -> Any:
    text = type_text.partition("default=")[2].strip("'")
    if type_text.startswith("boolean") and text != "None":
        return text == "1"
    try:
        value = ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return text
    return [_as_written(item) for item in value] if isinstance(value, list) else _as_written(value)


def _as_written(value: Any) -> Any:
    """0.9 for 0.899999976."""
    return float(str(np.float32(value))) if isinstance(value, float) else value


def describe(value: Any, namespace: str, classes: dict[str, Any]) -> dict[str, Any]:
    if not inspect.isclass(value):
        parameters, operator = parameters_of(value), operator_behind(value, namespace)
        return {"parameters": with_operator_defaults(parameters, operator) if operator else parameters}
    lineage = {f"{each.__module__}.{each.__name__}": each for each in value.__mro__}
    lineage = {key: each for key, each in lineage.items() if key.startswith("mxnet.")}
    for key, each in lineage.items():
        classes[key] = {name: describe_member(each, name) for name in sorted(vars(each)) if name[0] != "_"}
    # The classes in between take options that their subclasses fill in.
    root = list(lineage.values())[1:][-1:]
    return {"parameters": constructor_parameters(value, root), "classes": list(lineage)}


def describe_member(owner: type, name: str) -> Parameters | None:
    parameters = member_parameters(owner, name)
    namespace = {mx.nd.NDArray: "ndarray", mx.sym.Symbol: "symbol"}.get(owner)
    if namespace and parameters == [["*args"], ["**kwargs"]] and hasattr(getattr(mx, namespace), name):
        function = getattr(getattr(mx, namespace), name)  # `x.sum(...)` is `sum(x, ...)`.
        options = describe(function, namespace, {})["parameters"][1:]
        return [each for each in options if each[0] not in ("out", "name", "attr")]
    return parameters


def main() -> None:
    names: dict[str, Any] = {}
    classes: dict[str, Any] = {}
    for namespace in NAMESPACES:
        module = importlib.import_module(f"mxnet.{namespace}")
        for name in public_names(module):
            names[f"{namespace}.{name}"] = describe(vars(module)[name], namespace, classes)
    parts = [f'"{key}": {{\n{one_a_line(part)}\n}}' for key, part in (("names", names), ("classes", classes))]
    RECORDING.write_text("{" + ",\n".join(parts) + "}\n")
    print(f"Recorded {len(names)} names from MXNet {mx.__version__} in {RECORDING}.")


def one_a_line(entries: dict[str, Any]) -> str:
    return ",\n".join(f'"{key}":{json.dumps(value, separators=(",", ":"))}' for key, value in entries.items())


if __name__ == "__main__":
    main()
