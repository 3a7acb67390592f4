"""Ready-made models."""

from gluonlike.model_zoo import language_model

__all__ = ["language_model"]
