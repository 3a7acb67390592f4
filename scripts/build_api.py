"""Build the API reference from the docstrings, with pdoc.

    python scripts/build_api.py FOLDER

pdoc alone would name each page after the module that holds the code. These have the paths that users import.
"""

import argparse
import ast
import importlib
import inspect
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import jinja2
from markupsafe import Markup
from pdoc import doc, doc_pyi, render, render_helpers

PAGES = """
    nd nd.random nd.linalg nd.image nd.sparse nd.contrib
    np np.linalg np.random npx npx.random
    sym sym.random sym.linalg sym.image sym.sparse sym.contrib
    autograd context random init optimizer lr_scheduler metric
    gluon gluon.nn gluon.rnn gluon.loss gluon.utils
    gluon.data gluon.data.vision gluon.data.vision.transforms data data.text
    gluon.contrib.nn gluon.contrib.cnn gluon.contrib.rnn gluon.contrib.data gluon.contrib.estimator
    model_zoo model_zoo.vision model_zoo.detection model_zoo.language_model
    model_zoo.pretrained model_zoo.model_store
    contrib.quantization contrib.amp contrib.tensorboard contrib.text.vocab contrib.text.utils
    distributed kvstore image io recordio module model callback executor operator
    profiler viz runtime test_utils errors
"""
"""Paths below `gluonlike`. Links to a class that is on several pages lead to the first."""

_ONLY = {
    "gluonlike.contrib.text.utils": ["count_tokens_from_str"],
    "gluonlike.contrib.text.vocab": ["Vocabulary"],
}
"""What to show of a module that holds more than MXNet's module of that path."""

_HIGHLIGHTED_DOT = '</span><span class="o">.</span><span class="n">'
_DOTTED_NAME = re.compile(rf"gluonlike(?:(?:\.|{re.escape(_HIGHLIGHTED_DOT)})\w+)+")
_CODE_OR_MARKUP = re.compile(r"(```.*?```|`[^`]+`|(?<=\n\n)(?: {4}[^\n]*\n?)+)|[*<]", re.DOTALL)


def public_members(module: ModuleType) -> dict[str, Any]:
    """What `module` offers, including what it imports only on first use."""
    if hasattr(module, "__all__"):
        names = [*module.__all__, *vars(module).get("_MEMBERS", ())]
    else:
        names = list(set(dir(module)) - _private_imports(module))
    members = {name: getattr(module, name) for name in sorted(names, key=str.lower) if name[0] != "_"}
    return {name: member for name, member in members.items() if not _is_shown_elsewhere(member)}


def _is_shown_elsewhere(member: Any) -> bool:
    """Whether it has a page of its own, or is one of NumPy's objects."""
    return inspect.ismodule(member) or (getattr(member, "__module__", None) or "").startswith("numpy")


def _private_imports(module: ModuleType) -> set[str]:
    """As for type checkers, an import is private unless it has the form `name as name`."""
    imports = (node for node in ast.parse(inspect.getsource(module)).body if isinstance(node, ast.ImportFrom))
    return {each.asname or each.name for node in imports for each in node.names if each.asname != each.name}


def page(path: str) -> doc.Module:
    module = importlib.import_module(path)
    members = public_members(module)
    members = {name: members[name] for name in _ONLY.get(path, members)}
    renamed = ModuleType(path, module.__doc__)
    vars(renamed).update(members, __all__=list(members))
    with mock.patch.object(doc_pyi, "find_stub_file", return_value=None):  # The stubs are for editors.
        page = doc.Module(renamed)
        page.members  # noqa: B018  They are read once, and kept.
    return page


def link_pages(pages: Mapping[str, doc.Module]) -> None:
    """List every page on the first, and each one's children in its margin."""
    top, *others = pages.values()
    rows = (f"| `{each.fullname}` | {each.docstring.splitlines()[0]} |" for each in others)
    top.docstring = "\n".join([top.docstring, "", "| Module | Content |", "|---|---|", *rows])
    for path, each in pages.items():
        each.submodules = [child for child in others if child.fullname.rpartition(".")[0] == path]


def classes(pages: Mapping[str, doc.Module]) -> Iterator[doc.Class]:
    return (each for module in pages.values() for each in module.classes)


def show_inherited_members(
    pages: Mapping[str, doc.Module], homes: Mapping[tuple[str, str], doc.Class]
) -> None:
    """Link to what a class has from a documented base, and show what it has from any other as its own."""
    for each in classes(pages):
        each.own_members, each.inherited_members = [], {}
        origins = ((base.__module__, base.__qualname__) for base in each.obj.__mro__[1:])
        bases = [homes[origin] for origin in origins if origin in homes]
        for name, member in each.members.items():
            if not member.taken_from[0].startswith("gluonlike"):
                continue
            givers = [base for base in bases if _shares(base, member)]
            if givers and name != "__init__":
                giver = givers[-1]
                link = doc.Variable(
                    each.modulename,
                    member.qualname,
                    taken_from=(giver.modulename, f"{giver.qualname}.{name}"),
                    docstring="",
                )
                each.inherited_members.setdefault((giver.modulename, giver.qualname), []).append(link)
            else:
                each.own_members.append(member)
        each.bases = [(base.modulename, base.qualname, base.fullname) for base in bases[:1]]


def _shares(base: doc.Class, member: doc.Doc) -> bool:
    return member.name in base.members and base.members[member.name].taken_from == member.taken_from


def use_public_names(homes: Mapping[tuple[str, str], doc.Class]) -> None:
    """Have signatures say, and link to, `gluonlike.nd.NDArray` for `gluonlike.array.ndarray.NDArray`."""
    public = {".".join(origin): each.fullname for origin, each in homes.items()}

    @jinja2.pass_context
    def linkify(context: jinja2.runtime.Context, html: str, *args: Any, **kwargs: Any) -> Markup:
        html = _DOTTED_NAME.sub(
            lambda name: public.get(name[0].replace(_HIGHLIGHTED_DOT, "."), name[0]), html
        )
        return render_helpers.linkify(context, html, *args, **kwargs)

    render.env.filters["linkify"] = linkify


def to_markdown(docstring: str) -> str:
    """In our docstrings `*` and `<` are never markup: "(batch, *space)" must keep its star."""
    return _CODE_OR_MARKUP.sub(lambda found: found[1] or f"&#{ord(found[0])};", docstring)


def build(folder: Path) -> None:
    paths = ["gluonlike", *(f"gluonlike.{name}" for name in PAGES.split())]
    pages = {path: page(path) for path in paths}
    # The top level only repeats names, so it comes last.
    ranked = sorted(classes(pages), key=lambda each: each.modulename == "gluonlike")
    homes = {each.taken_from: each for each in reversed(ranked)}
    show_inherited_members(pages, homes)
    link_pages(pages)

    render.configure(docformat="markdown", show_source=False)
    render.env.filters["to_markdown"] = to_markdown
    use_public_names(homes)
    files = {
        f"{path.replace('.', '/')}.html": render.html_module(each, pages) for path, each in pages.items()
    }
    files |= {"index.html": render.html_index(pages), "search.js": render.search_index(pages)}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Build the API reference from the docstrings.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    # pdoc shows an annotation that it cannot evaluate as it is written, which is good enough.
    warnings.filterwarnings("ignore", "Error parsing type annotation")
    build(folder)
    print(f"Open {folder / 'index.html'}")
