"""Child processes that stay suspended except while they are wanted."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from benchmarks.contenders import ROOT


class SuspendedProcess:
    """Suspension keeps an idle framework's spinning threads off the cores while another is timed."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str] | None = None, shared: Sequence[int] = ()
    ) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        # A group of its own lets signals reach the compilers that it starts.
        self.process = subprocess.Popen(
            command,
            cwd=ROOT,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=self.log,
            stderr=self.log,
            pass_fds=shared,
            process_group=0,
        )
        self.send(signal.SIGSTOP)

    def send(self, number: signal.Signals) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)

    @contextmanager
    def running(self) -> Iterator[None]:
        self.send(signal.SIGCONT)
        try:
            yield
        finally:
            self.send(signal.SIGSTOP)

    def last_words(self) -> str:
        """The exit status and output of a process that is ending."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=10)
        self.log.seek(0)
        return f"exit status {self.process.returncode}\n{self.log.read().decode(errors='replace')}".strip()

    def close(self) -> None:
        self.send(signal.SIGKILL)
        self.process.wait()
        self.log.close()
