"""A marker for default values, to tell them from the same number passed explicitly."""


class Default(float):
    """A default in a signature, which a value set elsewhere overrides."""


def chosen(value: float | None) -> float | None:
    """`value` if the caller gave it, else None."""
    return None if isinstance(value, Default) else value
