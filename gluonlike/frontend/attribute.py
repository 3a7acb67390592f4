"""Attributes for all the symbols made in a `with` block."""

from collections.abc import Mapping
from typing import Self

from gluonlike.core.naming import scoped
from gluonlike.frontend.composition import as_annotations


class AttrScope:
    """Gives its keywords, such as `lr_mult="0.1"`, to each symbol made inside it, unless that has its own.

    Scopes nest, and the inner one wins. A key that is neither one of MXNet's hints nor spelled `__key__`
    goes to variables only, because a file could not tell it from an operator's option.
    """

    def __init__(self, **kwargs: str) -> None:
        self._annotations = as_annotations(kwargs)
        self._attr = kwargs

    def get(self, attr: Mapping[str, str] | None) -> dict[str, str]:
        """This scope's attributes, overridden by `attr`."""
        return {**self._attr, **(attr or {})}

    def __enter__(self) -> Self:
        scoped.annotations.append(scoped.annotations[-1] | self._annotations)
        return self

    def __exit__(self, *exception: object) -> None:
        scoped.annotations.pop()
