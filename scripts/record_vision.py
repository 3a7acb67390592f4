"""Record MXNet's vision models for the tests, or check gluonlike against files that MXNet saves.

Run it from the repository's root with a Python that has MXNet 1.9.1 and GluonCV 0.10.5:

    python -m scripts.record_vision record
    python -m scripts.record_vision verify .venv/bin/python [model ...]

`verify` hands each model's files to `scripts.verify_vision`, run by the given Python, which has gluonlike.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import mxnet as mx
import numpy as np
from gluoncv.model_zoo import resnetv1b
from mxnet.gluon.model_zoo import vision

# GluonCV installs a package called `tests`, which hides this repository's.
sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "model_zoo" / "vision"))
import portable

V1B_NAMES = [name for name in resnetv1b.__all__ if name.lower().endswith(("v1b", "v1c", "v1d", "v1s"))]
MEMBERS = {
    **{name: member for name, member in vars(vision).items() if callable(member)},
    **{name: getattr(resnetv1b, name) for name in V1B_NAMES},
}


def get_model(name: str) -> mx.gluon.HybridBlock:
    return MEMBERS[name]() if name in V1B_NAMES else vision.get_model(name)


ZOO = SimpleNamespace(**MEMBERS | {"get_model": get_model})


def record() -> None:
    sections = {
        "members": {
            name: {"module": member.__module__.rpartition(".")[2], "signature": portable.signature(member)}
            for name, member in MEMBERS.items()
        },
        "models": {case: observe(case) for case in portable.CASES},
    }
    texts = [f'"{title}": {one_line_each(entries)}' for title, entries in sections.items()]
    portable.RECORDING.write_text("{" + ", ".join(texts) + "}\n")


def one_line_each(entries: dict[str, object]) -> str:
    return "{\n" + ",\n".join(f'"{name}": {json.dumps(entry)}' for name, entry in entries.items()) + "\n}"


def observe(case: str) -> dict[str, object]:
    net = portable.build(mx, ZOO, case)
    digests = portable.digests(mx, net, portable.usual_size(case))
    outputs = portable.sampled_outputs(mx, net, portable.small_size(case))
    check_informative(case, outputs)
    return {"digests": digests, "outputs": [[float(f"{value:.6g}") for value in row] for row in outputs]}


def check_informative(case: str, outputs: np.ndarray) -> None:
    if not (np.isfinite(outputs).all() and portable.relative_error(*outputs) > 0.02):
        sys.exit(f"{case}: the outputs overflow or hardly depend on the image, so they would prove little.")


def verify(python: str, names: list[str]) -> None:
    failed = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            save(name, folder)
            if subprocess.run([python, "-m", "scripts.verify_vision", name, folder]).returncode:
                failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")
    print(f"All {len(names)} models agree with MXNet.")


def save(name: str, folder: str) -> None:
    net, size = portable.build(mx, ZOO, name), portable.usual_size(name)
    images = mx.nd.array(portable.images(size))
    portable.fill(mx, net, size)
    calibrate(net, images)
    net.hybridize()
    outputs = net(images).asnumpy()
    check_informative(name, outputs)
    np.save(f"{folder}/outputs.npy", outputs)
    net.save_parameters(f"{folder}/saved.params")
    net.export(f"{folder}/exported")


def calibrate(net: mx.gluon.Block, images: mx.nd.NDArray) -> None:
    """Set each BatchNorm's running statistics near those of its input, as training would."""
    hooks = []

    def measure(layer: mx.gluon.nn.BatchNorm, inputs: tuple[mx.nd.NDArray]) -> None:
        x = inputs[0].asnumpy()
        variance = x.var(axis=(0, 2, 3))
        layer.running_mean.set_data(mx.nd.array(x.mean(axis=(0, 2, 3))))
        layer.running_var.set_data(mx.nd.array(variance + 0.1 * variance.mean()))

    def attach(block: mx.gluon.Block) -> None:
        if isinstance(block, mx.gluon.nn.BatchNorm):
            hooks.append(block.register_forward_pre_hook(measure))

    net.apply(attach)
    if hooks:
        net(images).wait_to_read()
    for hook in hooks:
        hook.detach()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    modes = parser.add_subparsers(dest="mode", required=True)
    modes.add_parser("record")
    verifying = modes.add_parser("verify")
    verifying.add_argument("python")
    verifying.add_argument("models", nargs="*", default=portable.NAMES)
    arguments = parser.parse_args()
    record() if arguments.mode == "record" else verify(arguments.python, arguments.models)
