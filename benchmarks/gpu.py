"""The benchmark on a GPU: gluonlike beside PyTorch on cuDNN, in float32 and with TF32."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.contenders import GLUONLIKE, PYTORCH, ROOT, Contender
from benchmarks.groups.speed import target_cells
from benchmarks.models import Model
from benchmarks.report import FAILED, milliseconds, number, print_table, times
from benchmarks.results import Standings
from benchmarks.session import Session
from benchmarks.workloads import FasterThanPeers, Workload, resized

WORKLOADS = {
    "lm-train": Workload(resized("lm-train"), FasterThanPeers(1.5)),
    "lstm-train": Workload(resized("lstm-train"), FasterThanPeers(1.5)),
    "gru-train": Workload(resized("gru-train"), FasterThanPeers(1.5)),
    "elman-train": Workload(resized("elman-train"), FasterThanPeers(1.5)),
    "cell-train": Workload(resized("cell-train"), FasterThanPeers(5)),
    "mlp-train": Workload(resized("mlp-train"), FasterThanPeers(2)),
    "lstm-infer": Workload(resized("lstm-infer"), FasterThanPeers(2)),
    "resnet50-infer": Workload(resized("resnet50-infer"), FasterThanPeers(2)),
    "resnet50-train": Workload(resized("resnet50-infer", batch=64, inference=False), FasterThanPeers(1)),
    "deconv-train": Workload(resized("deconv-train"), FasterThanPeers(1)),
    "gpt-train": Workload(resized("gpt-train"), FasterThanPeers(1)),
}

PRECISIONS = {
    "float32": {"GLUONLIKE_TF32": "0", "BENCHMARK_TORCH_TF32": "0", "NVIDIA_TF32_OVERRIDE": "0"},
    "TF32": {"GLUONLIKE_TF32": "1", "BENCHMARK_TORCH_TF32": "1"},
}
TF32_TOLERANCE = 0.05


def with_variables(contender: Contender, **variables: str) -> Contender:
    return replace(contender, variables={**contender.variables, **variables})


CONTENDERS = tuple(with_variables(each, BENCHMARK_DEVICE="gpu") for each in (GLUONLIKE, PYTORCH))

# Programs that print the name of a framework's GPU, or fail with the reason that it has none.
PROBES = {
    GLUONLIKE: """
import gluonlike as mx
mx.nd.zeros(1, ctx=mx.gpu(0))
import cupy
print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
""",
    PYTORCH: """
import torch
print(torch.cuda.get_device_name(0))
if not torch.backends.cudnn.is_available():
    raise SystemExit("This build of PyTorch has no cuDNN.")
""",
}


def find(session: Session) -> str:
    """The name of the GPU. Exits unless every contender can use it."""
    name = ""
    for contender in session.contenders:
        command = [session.interpreters[contender.interpreter], "-c", PROBES[contender]]
        environment = contender.environment(session.threads)
        probe = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        if probe.returncode:
            reason = probe.stderr.strip().rpartition("\n")[2] or f"exit status {probe.returncode}"
            sys.exit(
                f"The GPU benchmark cannot run: {contender.name} finds no GPU that it can use.\n{reason}"
            )
        name = probe.stdout.strip()
    return name


class RoundedStandings(Standings):
    """With TF32 each framework rounds in other places. The race in float32 is the strict comparison."""

    def computes_something_else(self, contender: Contender) -> bool:
        found, reference = self.measurements.get(contender), self.peers.get(PYTORCH)
        if not found or not reference:
            return False
        tolerance = max(self.model.tolerance, TF32_TOLERANCE)
        return not np.allclose(found.fingerprint, reference.fingerprint, rtol=tolerance, atol=0)


def run(session: Session, names: Sequence[str]) -> None:
    os.environ.pop("NVIDIA_TF32_OVERRIDE", None)  # Inherited, it could keep TF32 out of the race with TF32.
    for precision in PRECISIONS:
        print_table(
            f"Workloads on the GPU in {precision}",
            "Median time of a synchronised step. Ratio is PyTorch's time over the row's.",
            ["Workload", "Framework", "ms", "GFLOP/s", "Ratio", "Target", "Verdict"],
            (row for name in names for row in rows(session, name, precision)),
        )


def compare(session: Session, model: Model, precision: str) -> Standings:
    entrants = [(with_variables(each, **PRECISIONS[precision]), model) for each, _ in session.entrants(model)]
    found = {contender: measured for (contender, _), measured in session.race(entrants).items()}
    standings = (RoundedStandings if precision == "TF32" else Standings)(model, found)
    if standings.computes_something_else(GLUONLIKE):
        session.report_failure(GLUONLIKE, model, f"its results in {precision} differ from PyTorch's")
    return standings


def rows(session: Session, name: str, precision: str) -> Iterator[list[str]]:
    model, target = WORKLOADS[name].model, WORKLOADS[name].target
    standings = compare(session, model, precision)
    for contender, found in standings.measurements.items():
        speed = (
            [milliseconds(found.seconds), number(model.flops() / found.seconds / 1e9)]
            if found
            else [FAILED, ""]
        )
        judgement = target_cells(target, standings) if contender == GLUONLIKE else []
        yield [name, contender.name, *speed, times(standings.ratio(contender)), *judgement]
