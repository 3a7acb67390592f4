"""`gluonlike models`."""

import argparse
import textwrap

from gluonlike import model_zoo

SUMMARY = "List the pretrained models, and say whose weights are known to download."
EXAMPLE = "gluonlike models"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """This command has no options."""


def run(arguments: argparse.Namespace) -> None:
    groups: dict[str, list[str]] = {}
    for name in model_zoo.get_model_list():
        kind = "Detectors" if name in model_zoo.detection.MODELS else "Classifiers"
        groups.setdefault(f"{kind} from {_source(name)}:", []).append(name)
    for heading, names in sorted(groups.items()):
        print(heading)
        print(textwrap.fill(" ".join(names), 80, initial_indent="  ", subsequent_indent="  "))


def _source(name: str) -> str:
    from gluonlike.model_zoo.pretrained import checksums, timm

    if name in timm.TIMM_WEIGHTS:
        # A checksum is recorded only for a file that has been downloaded.
        is_verified = timm.hub_weights(name).repository in checksums.TIMM_SHA256
        return f"Hugging Face ({'known to download' if is_verified else 'not verified'})"
    if name in checksums.MXNET_SHA1 | checksums.GLUONCV_SHA1:
        return "MXNet's store (not verified, and may be gone)"
    return "Google (not verified)"
