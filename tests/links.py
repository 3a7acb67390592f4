"""Follows the relative links of Markdown pages and notebooks, with GitHub's names for anchors."""

import json
import re
from collections import Counter
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

_PARSER = MarkdownIt().enable("table")


def pages_in(root):
    """The pages and notebooks, apart from those in hidden folders and virtual environments."""
    folders = [each for each in root.glob("[!.]*") if each.is_dir() and not (each / "pyvenv.cfg").exists()]
    files = [*root.iterdir(), *(file for folder in folders for file in folder.rglob("*"))]
    return sorted(
        file
        for file in files
        if file.suffix in (".md", ".ipynb") and file.parent.name != ".ipynb_checkpoints"
    )


def broken_links(page):
    inlines = [child for token in _tokens(page) for child in token.children or ()]
    links = [each.attrGet("href") or each.attrGet("src") for each in inlines]
    return [link for link in links if link and not _resolves(link, page)]


def _resolves(link, page):
    parts = urlsplit(link)
    if parts.scheme or parts.netloc:
        return True
    target = page.parent / unquote(parts.path) if parts.path else page
    if not parts.fragment:
        return target.exists()
    return target.is_file() and unquote(parts.fragment) in _anchors(target)


def _anchors(page):
    tokens, seen = _tokens(page), Counter()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            name = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{name}-{seen[name]}" if seen[name] else name
            seen[name] += 1


def _tokens(page):
    text = page.read_text(encoding="utf8")
    if page.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text = "\n\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    return _PARSER.parse(text)
