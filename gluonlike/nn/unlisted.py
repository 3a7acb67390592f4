"""Parameters that no path of attributes leads to, as in `self.layers = [...]`. They are saved too."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from gluonlike.nn.parameter import Parameter

if TYPE_CHECKING:
    from gluonlike.nn.block import Block


def unlisted_parameters(root: "Block", listed: Mapping[str, Parameter]) -> dict[str, Parameter]:
    """Those below `root` that are not `listed`, under keys such as `body.layers.0.weight`."""
    unlisted: dict[str, Parameter] = {}
    known: set[object] = {*listed.values(), *root._walk()}

    def add(key: str, parameter: Parameter) -> None:
        if parameter not in known:
            known.add(parameter)
            while key in listed or key in unlisted:
                key += "_"
            unlisted[key] = parameter

    def search(block: "Block", path: str) -> None:
        for name, held in block._in_containers():
            if isinstance(held, Parameter):
                add(path + name, held)
            elif held not in known and root not in held._walk():  # A block may keep its owner in a list.
                known.update(held._walk())
                for key, parameter in held._collect_params_with_prefix(path + name).items():
                    add(key, parameter)
                search(held, f"{path}{name}.")
        for name, parameter in block._params.items():
            add(path + name.removeprefix(block._params.prefix), parameter)
        for name, child in block._children.items():
            search(child, f"{path}{name}.")

    search(root, "")
    return unlisted
