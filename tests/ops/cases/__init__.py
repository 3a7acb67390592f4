"""The table that drives all operator tests: the `CASES` of every module in this folder."""

import importlib
import pkgutil

CASES = [
    case
    for module in pkgutil.iter_modules(__path__)
    for case in importlib.import_module(f"{__name__}.{module.name}").CASES
]
