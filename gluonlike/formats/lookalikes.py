"""Recognising what people pass by mistake for a model's file."""

HEAD_SIZE = 256
"""How many of a file's first bytes tell its kind."""

_FAULTS: dict[bytes | tuple[bytes, ...], str] = {
    b"version https://git-lfs": "it is a Git LFS pointer. Fetch the real file with `git lfs pull`",
    b"<": "it is an HTML or XML page, probably left by a failed download. Download it again",
    b"PK\x03\x04": "it is a zip archive. If it holds the model's files, unpack it first",
    b"\x1f\x8b": "it is compressed with gzip. Unpack it first",
    b"\x93NUMPY": "it is a single array in NumPy's .npy format",
    b"\x89HDF": "it is an HDF5 file, perhaps from Keras",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "it is a pickle, perhaps of an optimizer's states",
}


def visible_start(head: bytes) -> bytes:
    """`head` without a byte-order mark and white space."""
    return head.removeprefix(b"\xef\xbb\xbf").lstrip()


def lookalike_fault(head: bytes) -> str | None:
    """What is wrong with a file that starts with `head`, if it is of a kind that no reader here takes."""
    if not head:
        return "it is empty. Save or download it again"
    return next((fault for start, fault in _FAULTS.items() if visible_start(head).startswith(start)), None)
