"""The `gluonlike` command: thin commands over the public API."""

import io
import os
import sys
import warnings
from collections.abc import Sequence

__all__ = ["main"]

_FAILED, _INTERRUPTED, _PIPE_CLOSED = 1, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A user's mistake ends in one line on standard error."""
    try:
        return _run(argv)
    except KeyboardInterrupt as interruption:
        _tell(str(interruption) or "interrupted.")
        return _INTERRUPTED


def _run(argv: Sequence[str] | None) -> int:
    # Imported here, so that Ctrl-C during start-up is handled too.
    from gluonlike import MXNetError, distributed
    from gluonlike.cli.parser import build_parser
    from gluonlike.support import job
    from gluonlike.support.messages import for_command

    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        with warnings.catch_warnings(action="default", category=UserWarning), for_command(arguments.flags):
            warnings.showwarning = lambda message, *_, **__: _tell(f"warning: {message}")
            arguments.run(arguments)
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (MXNetError, OSError, MemoryError) as error:
        if job.joined:
            distributed.abort(_explain(error))
        _tell(f"error: {_explain(error)}")
        return _FAILED
    return 0


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Use a smaller model, batch or vocabulary."
    if isinstance(error, OSError) and error.filename is not None:
        return f"'{error.filename}': {error.strerror}."
    return str(error)


def _tell(message: str) -> None:
    print("gluonlike:", *message.splitlines(), file=sys.stderr)
