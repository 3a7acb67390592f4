"""`gluonlike info`."""

import argparse

import gluonlike
from gluonlike import runtime

SUMMARY = "Print versions, instruction set, threads, devices and the cache folder."
EXAMPLE = "gluonlike info"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """This command has no options."""


def run(arguments: argparse.Namespace) -> None:
    environment = runtime.environment()
    facts = {
        "gluonlike": gluonlike.__version__,
        **environment.versions,
        "instruction set": environment.instruction_set,
        "threads": environment.threads,
        "devices": ", ".join(map(str, environment.devices)),
        "cache folder": environment.cache_folder,
    }
    for name, fact in facts.items():
        print(f"{name:<17}{fact}")
