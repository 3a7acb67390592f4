"""Tokenization: splitting text into samples and tokens."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from gluonlike.errors import ArgumentError

EOS_TOKEN = "<eos>"

Splitter = Callable[[str], Iterable[str]]

# Consecutive tokens of one sample, and whether they are its last. A huge line comes in many runs.
Run = tuple[list[str], bool]

_LINE_BREAKS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"  # Those of str.splitlines.
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_STRAIGHT_QUOTES = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}


def normalize_text(text: str) -> str:
    """Give one spelling to text that editors, keyboards and terminals write in several ways.

    Byte-order marks and colour codes go, accents are composed (Unicode NFC), and curly quotes straighten.
    """
    for curly, straight in _STRAIGHT_QUOTES.items():
        text = text.replace(curly, straight)
    return _normalize_unicode(_COLOUR_CODE.sub("", text))


def _normalize_unicode(text: str) -> str:
    # Files that were joined have byte-order marks midway too.
    return unicodedata.normalize("NFC", text.replace("\ufeff", ""))


def tokenize(text: str, eos: str | None = EOS_TOKEN) -> list[str]:
    """The words of a prompt, cut and normalized as those of a corpus are.

    `eos` follows each line that has words and a line break. A last line without a break stays open,
    for a model to continue.
    """
    tokens: list[str] = []
    for line in normalize_text(text).splitlines(keepends=True):
        words = line.split()
        tokens += words
        if words and eos is not None and line[-1] in _LINE_BREAKS:
            tokens.append(eos)
    return tokens


def count_tokens_from_str(
    source_str: str,
    token_delim: str = " ",
    seq_delim: str = "\n",
    to_lower: bool = False,
    counter_to_update: Counter[str] | None = None,
) -> Counter[str]:
    """Count the tokens between delimiters, which are regular expressions.

    The default delimiters also match tabs and other blanks, and CRLF and CR. Byte-order marks go and
    accents are composed, but quotes stay as they are, so that vocabularies match those MXNet built.
    The counts are added to `counter_to_update` if there is one.
    """
    token_pattern = r"[^\S\n]" if token_delim == " " else token_delim
    sequence_pattern = r"\r\n?|\n" if seq_delim == "\n" else seq_delim
    try:
        delimiter = re.compile(f"{token_pattern}|{sequence_pattern}")
    except re.error as error:
        raise ArgumentError(
            f"token_delim={token_delim!r} and seq_delim={seq_delim!r} must be regular expressions "
            f"({error.msg}). Use re.escape for literal text."
        ) from None
    counter = Counter() if counter_to_update is None else counter_to_update
    for spelling, count in Counter(delimiter.split(source_str)).items():
        if spelling and (token := _normalize_unicode(spelling.lower() if to_lower else spelling)):
            counter[token] += count
    return counter


def split_into_runs(blocks: Iterable[str], sample_splitter: Splitter, tokenizer: Splitter) -> Iterator[Run]:
    """Tokenize a text, holding no more of it in memory than the two functions need to see at once."""
    if sample_splitter is not str.splitlines:
        samples = sample_splitter("".join(blocks))
    elif tokenizer is not str.split:
        samples = _whole_lines(blocks)
    else:
        return ((piece.split(), ends_line) for piece, ends_line in _line_pieces(blocks))
    return ((_tokenize_sample(sample.strip(), tokenizer), True) for sample in samples)


def _tokenize_sample(sample: str, tokenizer: Splitter) -> list[str]:
    return list(tokenizer(sample)) if sample else []


def _line_pieces(blocks: Iterable[str]) -> Iterator[tuple[str, bool]]:
    ends_line = True
    for block in blocks:
        for piece in block.splitlines(keepends=True):
            ends_line = piece[-1] in _LINE_BREAKS
            yield piece, ends_line
    if not ends_line:
        yield "", True


def _whole_lines(blocks: Iterable[str]) -> Iterator[str]:
    pieces = []
    for piece, ends_line in _line_pieces(blocks):
        pieces.append(piece)
        if ends_line:
            yield "".join(pieces)
            pieces = []
