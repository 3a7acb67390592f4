"""A corpus that needs no download: the Python language reference in the standard library."""

from gluonlike.data.text import EOS_TOKEN, CorpusDataset, CorpusSplits
from gluonlike.errors import MXNetError


def python_reference_splits() -> CorpusSplits:
    """The text behind `help()`, a paragraph to a line, split 90:5:5. It varies with the Python version."""
    try:
        from pydoc_data.topics import topics
    except ImportError:
        raise MXNetError("This Python lacks pydoc_data, the built-in text. Train on your own.") from None
    paragraphs = (paragraph for topic in topics.values() for paragraph in topic.split("\n\n"))
    # Topics quote each other, which would leak training text into the other splits.
    lines = dict.fromkeys(map(_as_line, paragraphs))
    corpus = CorpusDataset.from_text("\n".join(lines), "the Python reference", flatten=True, eos=EOS_TOKEN)
    return CorpusSplits(*corpus.split(0.9, 0.05, 0.05))


def _as_line(paragraph: str) -> str:
    """The words of a paragraph, without the rules that underline titles and frame tables."""
    return " ".join(word for word in paragraph.split() if word == "=" or word.strip("*=-+|~"))
