"""Aborting the whole job when one rank fails. The launcher detects a rank that is killed."""

import atexit
import contextlib
import functools
import os
import signal
import sys
import time
from collections.abc import Iterator
from types import TracebackType

from gluonlike.distributed.connected import ConnectedGroup
from gluonlike.errors import DistributedError
from gluonlike.support import job

_FAILED = 1
_FORWARDING_SECONDS = 0.2
"""Launchers drop the output that they have not read by the time of an abort."""

# A process, because MPI holds the GIL while it starts. Its arguments are seconds, its parent and a message.
_WATCHDOG = """
import os, signal, sys, threading
def give_up():
    print("gluonlike:", sys.argv[3], file=sys.stderr, flush=True)
    os.kill(int(sys.argv[2]), signal.SIGTERM)
timer = threading.Timer(min(float(sys.argv[1]), threading.TIMEOUT_MAX), give_up)
timer.start()
try:
    sys.stdin.read()
finally:
    timer.cancel()
"""


def abort(reason: str, status: int = _FAILED) -> None:
    """End every rank now, with this message and exit status. In a job of one rank it only returns."""
    group = job.joined
    if isinstance(group, ConnectedGroup) and not group.mpi.is_finalized:
        _last_words(f"rank {group.rank} of {group.size} ends the job: {reason}")
        group.mpi.abort(status)
    elif group is None and job.launched_size() > 1:
        _last_words(f"a rank that has not yet joined the others ends the job: {reason}")
        # After a mere exit status, MPICH's launcher would leave the others waiting for this rank.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)


@functools.cache
def abort_on_exception() -> None:
    """From now on, an uncaught exception in this process ends all ranks."""
    process, show_traceback = os.getpid(), sys.excepthook

    def on_exception(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        try:
            show_traceback(kind, error, trace)
        finally:
            if os.getpid() == process:  # Forked children inherit the hook.
                abort(f"{kind.__name__}: {error}")

    sys.excepthook = on_exception


def abort_on_early_exit(group: ConnectedGroup) -> None:
    """Have an exit end all ranks if another still counts on this one."""
    process = os.getpid()

    def on_exit() -> None:
        try:
            if os.getpid() == process and not group.mpi.is_finalized:
                group.leave()
        except (DistributedError, KeyboardInterrupt) as error:
            abort(str(error) or "interrupted.")

    atexit.register(on_exit)


@contextlib.contextmanager
def joining_within(seconds: float) -> Iterator[None]:
    """End this process, and so the job, if the block takes too long."""
    import subprocess

    message = (
        f"not all ranks joined the job within {seconds:g} seconds. Each must create the distributed store. "
        "If one is only slow, raise GLUONLIKE_TIMEOUT."
    )
    command = [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(seconds), str(os.getpid()), message]
    with subprocess.Popen(command, stdin=subprocess.PIPE):
        yield


def _last_words(message: str) -> None:
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()
    with contextlib.suppress(OSError, ValueError):
        sys.stderr.write(f"gluonlike: {message}\n")
        sys.stderr.flush()
    time.sleep(_FORWARDING_SECONDS)
