"""File signatures (magic numbers) of what people pass by mistake, each with the cause and the remedy."""

HEAD_SIZE = 256
"""How many of a file's first bytes tell its kind."""

_NEVER_TEXT: dict[bytes | tuple[bytes, ...], str] = {
    b"version https://git-lfs": "it is a Git LFS pointer. Fetch the real file with `git lfs pull`",
    b"PK\x03\x04": "it is a zip archive or an office document. Unpack it, or export its content",
    b"%PDF-": "it is a PDF document. Export its content",
    b"{\\rtf": "it is a rich text document. Save it as plain text",
    b"\x1f\x8b": "it is compressed with gzip. Unpack it first",
    b"\xfd7zXZ\x00": "it is compressed with xz. Unpack it first",
    b"BZh91AY&SY": "it is compressed with bzip2. Unpack it first",
    b"\x28\xb5\x2f\xfd": "it is compressed with Zstandard. Unpack it first",
}
_FAULTS: dict[bytes | tuple[bytes, ...], str] = {
    **_NEVER_TEXT,
    b"<": "it is HTML or XML, perhaps the web page of a failed download. If so, download it again",
    b"\x93NUMPY": "it is a single array in NumPy's .npy format",
    b"\x89HDF": "it is an HDF5 file, perhaps from Keras",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "it is a pickle, perhaps of an optimizer's states",
}


def visible_start(head: bytes) -> bytes:
    """`head` without a byte-order mark and white space."""
    return head.removeprefix(b"\xef\xbb\xbf").lstrip()


def lookalike_fault(head: bytes) -> str | None:
    """What is wrong with a file that starts with `head`, for a reader that does not find its format there."""
    if not head:
        return "it is empty. Save or download it again"
    return next((fault for start, fault in _FAULTS.items() if visible_start(head).startswith(start)), None)


def text_lookalike_fault(head: bytes) -> str | None:
    """The same for plain text, which may well be empty or start with `<unk>`."""
    return next((fault for start, fault in _NEVER_TEXT.items() if head.startswith(start)), None)
