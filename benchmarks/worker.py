"""The parent's handle on one framework running one model."""

import contextlib
from multiprocessing import Pipe
from typing import Any

from benchmarks.contenders import Contender
from benchmarks.models import Model
from benchmarks.processes import SuspendedProcess

PATIENCE_SECONDS = 600


class Worker:
    """A long-lived process that runs only while it answers a request."""

    def __init__(self, contender: Contender, model: Model, python: str, threads: int) -> None:
        self.contender = contender
        self.model = model
        self.failure: str | None = None
        self.connection, far_end = Pipe()
        with far_end:
            command = [python, "-m", "benchmarks.runner", str(far_end.fileno())]
            environment = contender.environment(threads) | {"BENCHMARK_PRECISION": model.precision}
            self.process = SuspendedProcess(command, environment, [far_end.fileno()])
        # Only a running process can take a model larger than the pipe. `ask` reports a death.
        with self.process.running(), contextlib.suppress(ConnectionError):
            self.connection.send((contender.script, model))

    def ask(self, method: str, *arguments: object) -> Any:
        """Call a method of `runner.Runner`. Once the worker has failed, every answer is None."""
        if self.failure:
            return None
        with self.process.running():
            try:
                self.connection.send((method, arguments))
                if self.connection.poll(PATIENCE_SECONDS):
                    return self.connection.recv()
                self.failure = f"no answer within {PATIENCE_SECONDS} seconds"
            except (EOFError, ConnectionError):
                self.failure = self.process.last_words()
        return None

    def take_turn(self, seconds: float) -> list[float]:
        """Step durations. The first meets cold caches, so it counts only when it fills the turn."""
        durations = self.ask("time_steps", seconds) or []
        return durations[1:] or durations

    def close(self) -> None:
        self.process.close()
        self.connection.close()
