"""ResNet-50 in ONNX Runtime: as gluonlike exports it, beside the graph that is written by hand."""

import pickle
import subprocess
import tempfile
from dataclasses import replace

from benchmarks.contenders import GLUONLIKE, ONNX_RUNTIME, ROOT
from benchmarks.report import FAILED, milliseconds, print_table, times, verdict
from benchmarks.results import Standings
from benchmarks.session import Session
from benchmarks.workloads import WORKLOADS

MODEL = WORKLOADS["resnet50-infer"].model
MOST_SLOWDOWN = 1.05

PROGRAM = """
import pickle, sys
from benchmarks.frameworks import arrays, gluon
model = pickle.load(sys.stdin.buffer)
network = gluon.zoo_network(model)
gluon.prepare(network, arrays.layer_parameters(model.layers))
network.export_onnx(sys.argv[1], gluon.mx.nd.zeros(model.input_shape))
"""


def run(session: Session) -> None:
    if not {GLUONLIKE, ONNX_RUNTIME} <= set(session.contenders):
        print("\nSkipped onnx-export: it needs gluonlike and onnxruntime among --frameworks.")
        return
    print_table(
        "ONNX export",
        "ResNet-50 on one image in ONNX Runtime. The exported graph has dynamic sizes. "
        f"Target: at most {MOST_SLOWDOWN:g} times the time of the graph that is written by hand.",
        ["By hand, ms", "Exported, ms", "Time", "Verdict"],
        [row(session)],
    )


def row(session: Session) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.onnx"
        if not export(session, path):
            return [FAILED]
        variables = {"BENCHMARK_ONNX_FILE": path}
        exported = replace(ONNX_RUNTIME, name="exported", script="onnx_exported", variables=variables)
        found = session.race([(ONNX_RUNTIME, MODEL), (exported, MODEL)])
    by_hand, ours = found.values()
    if not by_hand or not ours:
        return [FAILED]
    if Standings(MODEL, {ONNX_RUNTIME: by_hand, exported: ours}).computes_something_else(exported):
        session.report_failure(GLUONLIKE, "onnx-export", "the two graphs give different results")
        return [FAILED]
    slowdown = ours.seconds / by_hand.seconds
    cells = [milliseconds(by_hand.seconds), milliseconds(ours.seconds), times(slowdown)]
    return [*cells, verdict(slowdown <= MOST_SLOWDOWN)]


def export(session: Session, path: str) -> bool:
    finished = subprocess.run(
        [session.interpreters[GLUONLIKE.interpreter], "-c", PROGRAM, path],
        input=pickle.dumps(MODEL),
        cwd=ROOT,
        env=GLUONLIKE.environment(session.threads),
        capture_output=True,
        check=False,
    )
    if finished.returncode:
        session.report_failure(GLUONLIKE, "onnx-export", finished.stderr.decode(errors="replace"))
    return not finished.returncode
