"""Class registries, for lookup by name as in `metric.create("acc")`. There is one per base class."""

import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from gluonlike.errors import ArgumentError

__all__ = ["get_alias_func", "get_create_func", "get_register_func", "get_registry"]

_Base = TypeVar("_Base")
_Class = TypeVar("_Class", bound=type)

_registries: defaultdict[type, dict[str, type]] = defaultdict(dict)


class Register(Protocol):
    def __call__(self, klass: _Class, name: str | None = None) -> _Class: ...


class ClassDecorator(Protocol):
    def __call__(self, klass: _Class, /) -> _Class: ...


def get_registry(base_class: type) -> dict[str, type]:
    """A copy of the table of `base_class`, from lower-cased names to classes."""
    return dict(_registries[base_class])


def get_register_func(base_class: type, nickname: str) -> Register:
    """A function that adds subclasses of `base_class`. Messages call one a `nickname`."""

    def register(klass: _Class, name: str | None = None) -> _Class:
        """Make a class available under `name`, by default its own, in any case. Works as a decorator."""
        if not (isinstance(klass, type) and issubclass(klass, base_class)):
            raise ArgumentError(
                f"Only a subclass of {base_class.__name__} registers as {nickname}, but got {klass!r}."
            )
        _registries[base_class][(name or klass.__name__).lower()] = klass
        return klass

    return register


def get_alias_func(base_class: type, nickname: str) -> Callable[..., ClassDecorator]:
    """A function that gives subclasses of `base_class` further names."""
    register = get_register_func(base_class, nickname)

    def alias(*aliases: str) -> ClassDecorator:
        """A decorator that registers a class under each of these names."""

        def decorate(klass: _Class) -> _Class:
            for name in aliases:
                register(klass, name)
            return klass

        return decorate

    return alias


def get_create_func(base_class: type[_Base], nickname: str) -> Callable[..., _Base]:
    """A function that builds registered subclasses of `base_class`."""

    def create(*args: Any, **kwargs: Any) -> _Base:
        """Build from a name and the constructor's arguments. An instance is returned as it is.

        The first argument may also be a dict of keywords that includes the name, that dict as JSON, or
        the JSON `[name, keywords]`.
        """
        choice, *arguments = args or [kwargs.pop(nickname, None)]
        if isinstance(choice, base_class):
            if arguments or kwargs:
                raise ArgumentError(
                    f"{choice!r} is already built, so it cannot take {arguments or [*kwargs]}."
                )
            return choice
        if isinstance(choice, str) and choice.startswith(("[", "{")):
            choice = _parse(choice, nickname)
        if isinstance(choice, dict):
            kwargs = choice | kwargs
            choice = kwargs.pop(nickname, None)
        known = _registries[base_class]
        if not isinstance(choice, str):
            raise ArgumentError(
                f"Expected an instance of {base_class.__name__} or the name of one, but got {choice!r}."
            )
        if choice.lower() not in known:
            raise ArgumentError(f"Unknown {nickname} {choice!r}. Choose from {', '.join(sorted(known))}.")
        built: _Base = known[choice.lower()](*arguments, **kwargs)
        return built

    return create


def _parse(text: str, nickname: str) -> dict[str, Any]:
    try:
        parsed = json.loads(text)
    except ValueError as error:
        raise ArgumentError(f"The {nickname} {text!r} is not valid JSON: {error}.") from None
    match parsed:
        case [str(name), dict(keywords)]:
            return {nickname: name, **keywords}
        case dict():
            return parsed
    raise ArgumentError(f"Expected the {nickname} as [name, keywords], but got {text!r}.")
