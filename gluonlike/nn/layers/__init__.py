"""The built-in layers. `gluonlike.nn` has them all."""
