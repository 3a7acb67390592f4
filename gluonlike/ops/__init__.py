"""The operators, one file per family. Importing this package registers them all."""

from gluonlike.ops import arithmetic, dropout, matrix, primitives, unary

__all__ = ["arithmetic", "dropout", "matrix", "primitives", "unary"]
