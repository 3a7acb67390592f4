"""The type of a block's `F`. What editors read is `namespace.pyi`, from `scripts/generate_stubs.py`."""


class Namespace:
    """`nd` or `sym`. Annotate `F` with this in `hybrid_forward`, and editors complete `F.`."""
