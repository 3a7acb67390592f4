"""One run of the benchmark: its settings, its workers and the races between them."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from statistics import median
from time import monotonic

from benchmarks.contenders import GLUONLIKE, Contender
from benchmarks.models import Model
from benchmarks.results import Measurement, Standings
from benchmarks.worker import Worker

Entrant = tuple[Contender, Model]


@dataclass(frozen=True)
class Pace:
    race_seconds: float
    turn_seconds: float
    fewest_rounds: int

    def rounds(self, share: float = 1) -> Iterator[int]:
        """Count rounds until a share of a race's time is up."""
        deadline = monotonic() + share * self.race_seconds
        finished = 0
        while finished < self.fewest_rounds or monotonic() < deadline:
            yield finished
            finished += 1


FULL = Pace(race_seconds=12, turn_seconds=0.4, fewest_rounds=3)
QUICK = Pace(race_seconds=2, turn_seconds=0.15, fewest_rounds=2)


@dataclass
class Session:
    contenders: Sequence[Contender]
    interpreters: Mapping[str, str]
    threads: int
    pace: Pace
    failures: list[str] = field(default_factory=list)
    standings: dict[Model, Standings] = field(default_factory=dict)
    device: str = "cpu"

    def entrants(self, model: Model, without: Sequence[Contender] = ()) -> list[Entrant]:
        able = [contender for contender in self.contenders if contender.trains or not model.trains]
        able = [contender for contender in able if model.is_written_for(contender.script)]
        able = [contender for contender in able if contender.mixes_precision or model.precision == "float32"]
        able = [contender for contender in able if model.has_peers or contender == GLUONLIKE]
        return [(contender, model) for contender in able if contender not in without]

    def report_failure(self, contender: Contender, subject: object, cause: str) -> None:
        self.failures.append(f"{contender.name} failed on {subject}: {cause}")
        print(self.failures[-1], file=sys.stderr)

    @contextmanager
    def workers(self, entrants: Sequence[Entrant]) -> Iterator[list[Worker]]:
        with ExitStack() as stack:
            workers = []
            for contender, model in entrants:
                worker = Worker(contender, model, self.interpreters[contender.interpreter], self.threads)
                workers.append(stack.enter_context(closing(worker)))
            yield workers
        for worker in workers:
            if worker.failure:
                self.report_failure(worker.contender, worker.model, worker.failure)

    def race(self, entrants: Sequence[Entrant], share: float = 1) -> dict[Entrant, Measurement | None]:
        """Warm each entrant up, then let them take turns."""
        with self.workers(entrants) as workers:
            fingerprints = {worker: worker.ask("fingerprint") for worker in workers}
            for worker in workers:
                worker.take_turn(self.pace.turn_seconds)

            durations: dict[Worker, list[float]] = {worker: [] for worker in workers}
            for _ in self.pace.rounds(share):
                for worker in workers:
                    durations[worker] += worker.take_turn(self.pace.turn_seconds)
                if all(worker.failure for worker in workers):
                    break

            measurements: dict[Entrant, Measurement | None] = dict.fromkeys(entrants)
            for entrant, worker in zip(entrants, workers, strict=True):
                if memory := worker.ask("peak_memory"):
                    peak, growth = memory
                    seconds = median(durations[worker])
                    measurements[entrant] = Measurement(seconds, peak, growth, fingerprints[worker])
            return measurements

    def compare(
        self, model: Model, share: float = 1, beside: Model | None = None, without: Sequence[Contender] = ()
    ) -> Standings:
        """Race all who can run a model, once a session. `beside` adds gluonlike on a second model."""
        if model not in self.standings:
            entrants = self.entrants(model, without)
            extras = [(GLUONLIKE, beside)] if beside and GLUONLIKE in self.contenders else []
            found = self.race(entrants + extras, share)
            self.standings[model] = Standings(
                model,
                {contender: found[contender, model] for contender, _ in entrants},
                beside=found[extras[0]] if extras else None,
            )
            if self.standings[model].computes_something_else(GLUONLIKE):
                self.report_failure(GLUONLIKE, model, "its results differ from the peers'")
        return self.standings[model]
