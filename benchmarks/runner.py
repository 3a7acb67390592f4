"""The program inside a framework's process: it builds one model and steps it on request."""

import importlib
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.models import Model


def memory(field: str) -> float:
    """A size from this process's status, in MiB. getrusage would count the parent's peak as well."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[field].split()[0]) / 1024


class Runner:
    """Each public method is a request that the parent process can make."""

    def __init__(self, script: str, model: Model) -> None:
        self.framework = importlib.import_module(f"benchmarks.frameworks.{script}")
        self.memory_after_import = memory("VmRSS")
        self.load(model)

    def load(self, model: Model) -> None:
        self.model = model
        self.step = self.framework.build(model)

    def fingerprint(self) -> list[float]:
        """Numbers that every framework must agree on, from the first steps."""
        first = self.step().astype(np.float64).ravel()
        if self.model.trains:
            # The loss falls by the right amount only after the right backward pass and update.
            return [first.item(), first.item() - self.step().item()]
        return [float(np.abs(first).mean()), float(first[0]), float(first[-1])]

    def time_steps(self, seconds: float) -> list[float]:
        """The duration of each step, stepping at least once and until the time is up."""
        durations: list[float] = []
        deadline = perf_counter() + seconds
        while not durations or perf_counter() < deadline:
            start = perf_counter()
            self.step()
            durations.append(perf_counter() - start)
        return durations

    def memory_by_step(self, steps: int) -> list[float]:
        sizes = []
        for _ in range(steps):
            self.step()
            sizes.append(memory("VmRSS"))
        return sizes

    def time_and_memory_by_step(self, steps: int) -> list[tuple[float, float]]:
        return [(self.time_steps(0)[0], memory("VmRSS")) for _ in range(steps)]

    def peak_memory(self) -> tuple[float, float]:
        """The peak resident size, and its growth since the framework's import."""
        peak = memory("VmHWM")
        return peak, peak - self.memory_after_import


def serve(connection: Connection) -> None:
    runner = Runner(*connection.recv())
    while True:
        method, arguments = connection.recv()
        connection.send(getattr(runner, method)(*arguments))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
