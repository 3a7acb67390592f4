"""MXNet's `-symbol.json` files."""

from gluonlike.formats.symbol_json.reading import load, loads
from gluonlike.formats.symbol_json.writing import dumps, save

__all__ = ["dumps", "load", "loads", "save"]
