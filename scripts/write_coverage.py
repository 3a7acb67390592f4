"""Write docs/coverage.md: which of MXNet's public names gluonlike has, and where their parameters differ.

It compares with what scripts/record_api.py recorded, so it needs no MXNet:

    python scripts/write_coverage.py
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import gluonlike  # noqa: E402
from tests.compat.api.comparison import Differences, compare  # noqa: E402

PAGE = ROOT / "docs" / "coverage.md"

INTRODUCTION = """\
# Coverage of MXNet's API

The public functions and classes of MXNet 1.9.1, by namespace. `python scripts/write_coverage.py` writes this
page from a recording of MXNet's signatures, and a test fails when it is stale.
[Migration](migration.md) lists the absent modules, and [Differences](differences.md) the changed behaviour.

- **Names**: what the namespace defines or lists in `__all__`, without a leading underscore.
- **Present**: those that gluonlike has at the same dotted path.
- **Matching**: those whose function or constructor has each of MXNet's parameters, in the same place and with
  the same default. More optional ones may follow. An operator's defaults come from MXNet's operator table.
- **With members**: matching names that also have each public method and property, with matching parameters.

Not compared: what MXNet takes only through `**kwargs`, apart from the options of an operator or of a root
class such as `Block`; the parameters of `forward` and `hybrid_forward`; and `out`, `name` and `attr` where an
operator is called as a method.
"""

Namespace = Mapping[str, Differences | None]


def page(namespaces: Mapping[str, Namespace]) -> str:
    lines = [INTRODUCTION, "## Summary\n", "| Namespace | Names | Present | Matching | With members |"]
    lines += ["|---|--:|--:|--:|--:|", *(summary(path, names) for path, names in namespaces.items())]
    lines += ["\n## Missing names\n", "| Namespace | Names |", "|---|---|"]
    for path, names in namespaces.items():
        if missing := [name for name, found in names.items() if found is None]:
            lines.append(f"| `{path}` | {listed(missing)} |")
    lines += ["\n## Differing names\n", "| Namespace | Names | In gluonlike |", "|---|---|---|"]
    lines += [row for path, names in namespaces.items() for row in differing(path, names)]
    return "\n".join(lines) + "\n"


def summary(path: str, names: Namespace) -> str:
    present = [found for found in names.values() if found is not None]
    matching = [found for found in present if not found.parameters]
    whole = [found for found in matching if not any(found)]
    percent = 100 * len(matching) // len(names)
    return f"| `{path}` | {len(names)} | {len(present)} | {len(matching)} ({percent}%) | {len(whole)} |"


def differing(path: str, names: Namespace) -> Iterator[str]:
    """A row for each set of names that differ in the same ways."""
    sharing: dict[str, list[str]] = {}
    for name, found in names.items():
        if found and any(found):
            sharing.setdefault(described(found), []).append(name)
    for text, group in sharing.items():
        yield f"| `{path}` | {listed(group)} | {text} |"


def described(found: Differences) -> str:
    members = {"lacks": found.missing_members, "other signatures for": found.differing_methods}
    return "; ".join(
        [*found.parameters, *(f"{text} {listed(names)}" for text, names in members.items() if names)]
    )


def listed(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    PAGE.write_text(page(compare(gluonlike)))
    print(f"Wrote {PAGE}.")
