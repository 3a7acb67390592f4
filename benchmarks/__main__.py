"""The command line: python -m benchmarks [name ...]."""

import argparse
import os
import platform
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import gpu
from benchmarks.contenders import CONTENDERS, GLUONLIKE, ROOT
from benchmarks.groups import (
    busy_machine,
    eager_operator,
    first_call,
    flat_memory,
    import_time,
    new_sizes,
    onnx_export,
    operators,
    other_sizes,
    ranks,
    scaling,
    sparse_rows,
    speed,
)
from benchmarks.session import FULL, QUICK, Session
from benchmarks.workloads import WORKLOADS
from gluonlike.support.processors import physical_cores

GROUPS = {
    "other-sizes": other_sizes.run,
    "flat-memory": flat_memory.run,
    "new-sizes": new_sizes.run,
    "scaling": scaling.run,
    "sparse-rows": sparse_rows.run,
    "ranks": ranks.run,
    "first-call": first_call.run,
    "import-time": import_time.run,
    "eager-operator": eager_operator.run,
    "operators": operators.run,
    "busy-machine": busy_machine.run,
    "onnx-export": onnx_export.run,
}
GLUONLIKE_ONLY = ("flat-memory", "new-sizes", "scaling", "sparse-rows", "ranks", "first-call")

MAIN = [
    *("lm-train", "lstm-train", "lstm-infer", "cell-train", "mlp-train", "decode"),
    *("gpt-train", "resnet50-infer", "mobilenet-infer", "resnet18-train", "resnet50-int8", "augment"),
]
"""What runs on the CPU by default: a workload of each kind."""

FRAMEWORKS = {contender.name: contender for contender in CONTENDERS}

INTERPRETERS = {
    "gluonlike": sys.executable,
    "mxnet": str(ROOT / ".venv-mxnet/bin/python"),
    "torch": str(ROOT / ".venv-torch/bin/python"),
}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Time gluonlike beside its peers.")
    parser.add_argument(
        "names",
        nargs="*",
        metavar="name",
        help=f"any of {', '.join([*WORKLOADS, *GROUPS])}, or all (default: {', '.join(MAIN)})",
    )
    parser.add_argument(
        "--frameworks",
        metavar="A,B",
        help=f"any of {', '.join(FRAMEWORKS)}, joined by commas (default: all)",
    )
    parser.add_argument("--threads", type=int, default=physical_cores(), help="default: the physical cores")
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu", help="default: %(default)s")
    parser.add_argument("--quick", action="store_true", help="measure briefly, for tuning")
    for name, python in INTERPRETERS.items():
        parser.add_argument(f"--{name}-python", default=python, metavar="PATH", help="default: %(default)s")
    return parser


def parse(arguments: Sequence[str]) -> tuple[Session, list[str]]:
    """The session that the arguments ask for, and the workloads and groups to run in it."""
    parser = make_parser()
    options = parser.parse_intermixed_args(arguments)
    on_gpu = options.device == "gpu"
    all_names = [*gpu.WORKLOADS] if on_gpu else [*WORKLOADS, *GROUPS]
    all_contenders = gpu.CONTENDERS if on_gpu else CONTENDERS
    all_frameworks = [contender.name for contender in all_contenders]
    names = all_names if options.names == ["all"] else options.names or (all_names if on_gpu else MAIN)
    frameworks = all_frameworks if options.frameworks is None else options.frameworks.split(",")
    for chosen, known in ((names, all_names), (frameworks, all_frameworks)):
        for name in chosen:
            if name not in known:
                parser.error(
                    f"unknown name {name!r} for the {options.device}: choose from {', '.join(known)}"
                )
    if options.threads < 1:
        parser.error(f"--threads must be at least 1, not {options.threads}")

    contenders = [contender for contender in all_contenders if contender.name in frameworks]
    interpreters = {}
    for name in dict.fromkeys(contender.interpreter for contender in contenders):
        wanted = getattr(options, f"{name}_python")
        if not (python := shutil.which(wanted)):
            parser.error(f"no interpreter at {wanted}: run `make bench` or pass --{name}-python")
        interpreters[name] = os.path.abspath(python)
    pace = QUICK if options.quick else FULL
    return Session(contenders, interpreters, options.threads, pace, device=options.device), names


def processor() -> str:
    found = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def main() -> int:
    if sys.platform != "linux":
        sys.exit("The benchmark needs Linux: it reads memory sizes from /proc.")
    session, names = parse(sys.argv[1:])
    caveat = " Quick run: the figures are rough." if session.pace == QUICK else ""
    hardware = f"{gpu.find(session)} beside {processor()}" if session.device == "gpu" else processor()
    print(f"# Benchmark\n\n{hardware}, {session.threads} threads.{caveat}")
    if session.device == "gpu":
        gpu.run(session, names)
    elif workloads := [name for name in names if name in WORKLOADS]:
        speed.run(session, workloads)
    for name in [name for name in names if name in GROUPS]:
        if name in GLUONLIKE_ONLY and GLUONLIKE not in session.contenders:
            print(f"\nSkipped {name}: it measures gluonlike, which --frameworks leaves out.")
        else:
            GROUPS[name](session)
    if session.failures:
        print(f"\nFailures: {len(session.failures)}. Their causes are on standard error.")
    return 1 if session.failures else 0


if __name__ == "__main__":
    sys.exit(main())
