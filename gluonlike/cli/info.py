"""`gluonlike info`."""

import argparse
from collections.abc import Mapping

import gluonlike
from gluonlike import runtime
from gluonlike.core.devices import activated
from gluonlike.kernels.cuda.device import describe_gpu
from gluonlike.kernels.cuda.fast_paths import FAST_PATHS

SUMMARY = "Print versions, instruction set, threads, devices and the cache folder."
EXAMPLE = "gluonlike info"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """This command has no options."""


def run(arguments: argparse.Namespace) -> None:
    environment = runtime.environment()
    print_software(environment)
    print_facts(
        {"devices": ", ".join(map(str, environment.devices)), "cache folder": environment.cache_folder}
    )
    for device in environment.devices:
        if not device.is_host:
            with activated(device):
                print_facts({str(device): describe_gpu()["GPU"]})
                print_facts({f"  {name}": path.verdict() for name, path in sorted(FAST_PATHS.items())})


def print_software(environment: runtime.Environment) -> None:
    print_facts({"gluonlike": gluonlike.__version__, **environment.versions})
    print_facts({"instruction set": environment.instruction_set, "threads": environment.threads})


def print_facts(facts: Mapping[str, object]) -> None:
    for name, fact in facts.items():
        print(f"{name:<17}{fact}", flush=True)  # If a check crashes, the report shows how far it came.
