"""The operators, in one folder per family. Importing this package registers them all."""

import importlib
import pkgutil

for _family in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_family.name)
