"""A layer's settings, for its `repr`."""

import inspect


def shown_settings(layer: object) -> str:
    """`name=value` for each plain argument of the constructor that the layer keeps as `name` or `_name`."""
    kept = {name.removeprefix("_"): value for name, value in vars(layer).items()}
    names = [name for name in inspect.signature(type(layer).__init__).parameters if name != "prefix"]
    return ", ".join(f"{name}={kept[name]!r}" for name in names if _is_plain(kept.get(name)))


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, tuple) else isinstance(value, int | float | str)
