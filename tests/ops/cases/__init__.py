"""The table that drives all operator tests: the `CASES` of every module in this folder."""

import importlib
import pkgutil

FAMILIES = {
    module.name: importlib.import_module(f"{__name__}.{module.name}").CASES
    for module in pkgutil.iter_modules(__path__)
}
CASES = [case for cases in FAMILIES.values() for case in cases]
