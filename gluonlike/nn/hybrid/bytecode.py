"""The variables and attributes that a function may read, from its bytecode."""

import dis
import functools
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

_VARIABLE_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF")
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")
_BY_NAME = frozenset(["getattr", "hasattr", "vars", "__dict__", "attrgetter", "methodcaller"])
_APPENDING = ("append", "appendleft", "extend")


class Reads(NamedTuple):
    paths: frozenset[tuple[str, ...]]
    """Each global or closure variable, with the attributes that follow it, as in `np.random.rand`."""
    attributes: frozenset[str]
    computes_names: bool
    """Whether it reaches attributes through strings, as with `getattr`."""


@functools.lru_cache(maxsize=4096)
def reads_of(code: CodeType) -> Reads:
    """What the code and the functions inside it read. `x.count += 1` and `log.append(x)` only write."""
    paths, attributes, strings = set(), set[str](), set()
    for inner in _nested(code):
        strings |= {value for value in inner.co_consts if isinstance(value, str) and value.isidentifier()}
        for variable, *names in _chains(inner):
            if names and names[-1] in _APPENDING:
                if len(names) == 1:
                    continue
                del names[-2:]
            attributes.update(names)
            if variable:
                paths.add((variable, *names))
    computes_names = bool(_BY_NAME & {*attributes, *(path[0] for path in paths)})
    if computes_names:
        attributes |= strings
    return Reads(frozenset(paths), frozenset(attributes), computes_names)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _chains(code: CodeType) -> Iterator[list[str]]:
    """Each run of attribute loads after its variable, or after "" if it starts from something else."""
    chain, is_updated = [""], False
    for instruction in dis.get_instructions(code):
        if instruction.opname == "EXTENDED_ARG":
            continue
        if instruction.opname not in _ATTRIBUTE_LOADS:
            yield chain
            chain = [instruction.argval if instruction.opname in _VARIABLE_LOADS else ""]
        elif not is_updated:
            chain.append(instruction.argval)
        is_updated = instruction.opname == "COPY"  # An augmented assignment keeps its target for the store.
    yield chain
