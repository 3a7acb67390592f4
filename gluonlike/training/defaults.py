"""Telling a default from the same number given on purpose."""


class Default(float):
    """A number in a signature that yields to one chosen elsewhere."""


def chosen(value: float | None) -> float | None:
    """`value` if the caller gave it, else None."""
    return None if isinstance(value, Default) else value
