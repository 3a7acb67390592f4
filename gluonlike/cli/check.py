"""`gluonlike check`."""

import argparse
import platform
import statistics
import time

from gluonlike import nd, runtime
from gluonlike.cli import check_workloads
from gluonlike.cli.check_workloads import COMPARISONS, Comparison
from gluonlike.cli.devices import add_device_option
from gluonlike.cli.info import print_facts, print_software
from gluonlike.core.context import Context, cpu
from gluonlike.core.devices import activated
from gluonlike.core.state import override
from gluonlike.errors import DeviceError
from gluonlike.kernels.cuda import cublas, cudnn_api, replay
from gluonlike.kernels.cuda.device import allows_tf32, describe_gpu, without_tf32
from gluonlike.kernels.cuda.fast_paths import FAST_PATHS, Unavailable, relative_error

SUMMARY = "Test a device against the CPU's references, time a training step, and print a report."
EXAMPLE = "gluonlike check --device cpu"

_WARM_UP, _TIMED = 10, 20
"""Numbers of steps."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_device_option(parser)


def run(arguments: argparse.Namespace) -> None:
    device, failures = arguments.device, []
    print_software(runtime.environment())
    print_facts({"system": platform.platform(), "device": device})
    if not device.is_host:
        with activated(device):
            _print_gpu()
            failures += _retry_fast_paths()
    print("\nAgainst the CPU's references, as a share of the largest value")
    failures += [name for name, comparison in COMPARISONS.items() if not _compare(name, comparison, device)]
    _time_training(device)
    if failures:
        raise DeviceError(f"These checks failed on {device}: {', '.join(failures)}.")
    print("\nAll checks passed.")


def _print_gpu() -> None:
    print_facts({name: fact for name, fact in describe_gpu().items() if name != "CuPy"})
    for name, library in ("cuBLAS", cublas.LIBRARY), ("cuDNN", cudnn_api.LIBRARY):
        try:
            print_facts({name: library.version()})
        except Unavailable as error:
            print_facts({name: error})
    print_facts({"TF32": "allowed in the timed step" if allows_tf32() else "off"})


def _retry_fast_paths() -> list[str]:
    """Returns those that failed. Graphs come first, since the others' trials use them."""
    print("\nFast paths, against the plain ones")
    failures = []
    for name in sorted(FAST_PATHS, key=lambda name: (name != "graphs", name)):
        print_facts({f"  {name}": (verdict := FAST_PATHS[name].retry())})
        failures += [name] * (verdict.state == "off")
    return failures


def _compare(name: str, comparison: Comparison, device: Context) -> bool:
    with override(use_kernels=False):
        expected = comparison.compute(cpu())
    try:
        with without_tf32():
            found = comparison.compute(device)
    except Exception as error:  # The rest of the report may show why.
        print_facts({f"  {name}": f"FAILED with {type(error).__name__}: {error}"})
        return False
    errors = [relative_error(*pair) for pair in zip(found, expected, strict=True)]
    excessive = [error for error in errors if not error <= comparison.tolerance]  # NaN is, too.
    outcome = f"FAILED, above {comparison.tolerance:.0e}" if excessive else "ok"
    print_facts({f"  {name}": f"{max(excessive or errors):<9.1e}{outcome}"})
    return not excessive


def _time_training(device: Context) -> None:
    model = check_workloads.TIMED_MODEL
    print(f"\nTraining {model}")
    step, seconds = model.training_step(device), []
    for _ in range(_WARM_UP):
        step()
    before = replay.runs.copy()
    for _ in range(_TIMED):
        nd.waitall()
        start = time.perf_counter()
        step()
        nd.waitall()
        seconds.append(time.perf_counter() - start)
    print_facts({"  step": f"{1000 * statistics.median(seconds):.2f} ms, the median of {_TIMED}"})
    if runs := replay.runs - before:
        print_facts({"  graph hits": f"{runs['hit'] / runs.total():.0%} of {runs.total()} runs of programs"})
